-- What this migration changed in indexer.lock, for `migrate redo`:
-- added: tables.detailed_swaps.block_details = true
-- added: tables.detailed_swaps.columns.curve = { field = "curve", type = "String" }
-- added: tables.detailed_swaps.columns.pair_x = { field = "pair_x", type = "String" }
-- added: tables.detailed_swaps.columns.pair_y = { field = "pair_y", type = "String" }
-- added: tables.detailed_swaps.columns.reserve_x = { field = "reserve_x", type = "u64" }
-- added: tables.detailed_swaps.columns.reserve_y = { field = "reserve_y", type = "u64" }
-- added: tables.detailed_swaps.columns.timestamp = { field = "timestamp", type = "u64" }
-- added: tables.detailed_swaps.columns.x_in = { field = "x_in", type = "u64" }
-- added: tables.detailed_swaps.columns.x_out = { field = "x_out", type = "u64" }
-- added: tables.detailed_swaps.columns.y_in = { field = "y_in", type = "u64" }
-- added: tables.detailed_swaps.columns.y_out = { field = "y_out", type = "u64" }
-- added: tables.detailed_swaps.event = "0xde::liquidity_pool::SwapEvent"
-- added: tables.detailed_swaps.struct = "DetailedSwaps"
-- added: tables.indexed_swaps.columns.curve = { field = "curve", type = "String" }
-- added: tables.indexed_swaps.columns.pair_x = { field = "pair_x", type = "String" }
-- added: tables.indexed_swaps.columns.pair_y = { field = "pair_y", type = "String" }
-- added: tables.indexed_swaps.columns.reserve_x = { field = "reserve_x", type = "u64" }
-- added: tables.indexed_swaps.columns.reserve_y = { field = "reserve_y", type = "u64" }
-- added: tables.indexed_swaps.columns.timestamp = { field = "timestamp", type = "u64" }
-- added: tables.indexed_swaps.columns.x_in = { field = "x_in", type = "u64" }
-- added: tables.indexed_swaps.columns.x_out = { field = "x_out", type = "u64" }
-- added: tables.indexed_swaps.columns.y_in = { field = "y_in", type = "u64" }
-- added: tables.indexed_swaps.columns.y_out = { field = "y_out", type = "u64" }
-- added: tables.indexed_swaps.event = "0xde::liquidity_pool::SwapEvent"
-- added: tables.indexed_swaps.indexes."pair_x, pair_y" = true
-- added: tables.indexed_swaps.indexes."reserve_x" = true
-- added: tables.indexed_swaps.indexes."x_in" = true
-- added: tables.indexed_swaps.struct = "IndexedSwaps"
-- added: tables.pump_trades.chain = "solana"
-- added: tables.pump_trades.columns.is_buy = { field = "is_buy", type = "bool" }
-- added: tables.pump_trades.columns.mint = { field = "mint", type = "Pubkey" }
-- added: tables.pump_trades.columns.sol_amount = { field = "sol_amount", type = "u64" }
-- added: tables.pump_trades.columns.timestamp = { field = "timestamp", type = "i64" }
-- added: tables.pump_trades.columns.token_amount = { field = "token_amount", type = "u64" }
-- added: tables.pump_trades.columns.user = { field = "user", type = "Pubkey" }
-- added: tables.pump_trades.event = "6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P::TradeEvent"
-- added: tables.pump_trades.struct = "PumpTrades"
-- added: tables.timed_swaps.block_time = true
-- added: tables.timed_swaps.columns.curve = { field = "curve", type = "String" }
-- added: tables.timed_swaps.columns.pair_x = { field = "pair_x", type = "String" }
-- added: tables.timed_swaps.columns.pair_y = { field = "pair_y", type = "String" }
-- added: tables.timed_swaps.columns.reserve_x = { field = "reserve_x", type = "u64" }
-- added: tables.timed_swaps.columns.reserve_y = { field = "reserve_y", type = "u64" }
-- added: tables.timed_swaps.columns.timestamp = { field = "timestamp", type = "u64" }
-- added: tables.timed_swaps.columns.x_in = { field = "x_in", type = "u64" }
-- added: tables.timed_swaps.columns.x_out = { field = "x_out", type = "u64" }
-- added: tables.timed_swaps.columns.y_in = { field = "y_in", type = "u64" }
-- added: tables.timed_swaps.columns.y_out = { field = "y_out", type = "u64" }
-- added: tables.timed_swaps.event = "0xde::liquidity_pool::SwapEvent"
-- added: tables.timed_swaps.struct = "TimedSwaps"

-- What has read "detailed_swaps" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"detailed_swaps":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"detailed_swaps":', '') <> "inputs";

-- What has read "indexed_swaps" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"indexed_swaps":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"indexed_swaps":', '') <> "inputs";

-- What has read "pump_trades" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"pump_trades":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"pump_trades":', '') <> "inputs";

-- What has read "timed_swaps" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"timed_swaps":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"timed_swaps":', '') <> "inputs";

DROP TABLE "detailed_swaps";
DELETE FROM "block_heights" WHERE "name" = 'detailed_swaps';
DELETE FROM "ingestion_errors" WHERE "collector" = 'detailed_swaps';

DROP TABLE "indexed_swaps";
DELETE FROM "block_heights" WHERE "name" = 'indexed_swaps';
DELETE FROM "ingestion_errors" WHERE "collector" = 'indexed_swaps';

DROP TABLE "pump_trades";
DELETE FROM "block_heights" WHERE "name" = 'pump_trades';
DELETE FROM "ingestion_errors" WHERE "collector" = 'pump_trades';

DROP TABLE "timed_swaps";
DELETE FROM "block_heights" WHERE "name" = 'timed_swaps';
DELETE FROM "ingestion_errors" WHERE "collector" = 'timed_swaps';
