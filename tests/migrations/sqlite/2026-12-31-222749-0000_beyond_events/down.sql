-- What this migration changed in indexer.lock, for `migrate redo`:
-- added: entities.latest_vault.columns.amount = "u64"
-- added: entities.latest_vault.columns.is_gone = "bool"
-- added: entities.latest_vault.columns.object_id = "Address"
-- added: entities.latest_vault.key = ["object_id"]
-- added: entities.latest_vault.struct = "LatestVault"
-- added: entities.listing.columns.fee = "Option<u16>"
-- added: entities.listing.columns.pool = "u64"
-- added: entities.listing.columns.reserve = "Option<u128>"
-- added: entities.listing.columns.symbol = "Option<String>"
-- added: entities.listing.key = ["pool"]
-- added: entities.listing.struct = "Listing"
-- added: entities.pool_count.columns.coin = "String"
-- added: entities.pool_count.columns.pools = "u64"
-- added: entities.pool_count.key = ["coin"]
-- added: entities.pool_count.struct = "PoolCount"
-- added: entities.pool_fee.columns.fee = "u16"
-- added: entities.pool_fee.columns.pool = "u64"
-- added: entities.pool_fee.key = ["pool"]
-- added: entities.pool_fee.struct = "PoolFee"
-- added: entities.reserve.columns.amount = "u128"
-- added: entities.reserve.columns.coin = "String"
-- added: entities.reserve.key = ["coin"]
-- added: entities.reserve.struct = "Reserve"
-- added: entities.review.columns.author = "Address"
-- added: entities.review.columns.gain = "i128"
-- added: entities.review.columns.icon = "Vec<u8>"
-- added: entities.review.columns.is_paid = "bool"
-- added: entities.review.columns.pool = "u64"
-- added: entities.review.columns.reply = "Option<String>"
-- added: entities.review.columns.score = "f32"
-- added: entities.review.columns.stars = "u8"
-- added: entities.review.columns.tags = "Vec<Option<String>>"
-- added: entities.review.columns.text = "String"
-- added: entities.review.columns.votes = "i32"
-- added: entities.review.columns.weight = "U256"
-- added: entities.review.columns.written_at = "Timestamp"
-- added: entities.review.key = ["pool"]
-- added: entities.review.struct = "Review"
-- added: entities.trace.columns.block = "i64"
-- added: entities.trace.columns.steps = "String"
-- added: entities.trace.key = ["block"]
-- added: entities.trace.struct = "Trace"
-- added: tables.any_order.chain = "solana"
-- added: tables.any_order.columns.accounts = { field = "account_0", type = "Vec<Pubkey>" }
-- added: tables.any_order.columns.kind = { field = "kind", type = "u8" }
-- added: tables.any_order.event = "TestMarket111111111111111111111111111111111::any_order"
-- added: tables.any_order.kind = "instruction"
-- added: tables.any_order.struct = "AnyOrder"
-- added: tables.coin_object.chain = "sui"
-- added: tables.coin_object.columns.balance = { field = "balance", type = "u64" }
-- added: tables.coin_object.columns.id = { field = "id", type = "Address" }
-- added: tables.coin_object.event = "0x2::coin::Coin<_>"
-- added: tables.coin_object.kind = "object"
-- added: tables.coin_object.struct = "CoinObject"
-- added: tables.hop.block_details = true
-- added: tables.hop.columns.n = { field = "n", type = "u64" }
-- added: tables.hop.event = "0xde::router::Hop"
-- added: tables.hop.struct = "Hop"
-- added: tables.hop.tx_function = true
-- added: tables.opened.columns.coin = { field = "coin", type = "String" }
-- added: tables.opened.columns.pool = { field = "pool", type = "u64" }
-- added: tables.opened.event = "0xde::pool::Opened"
-- added: tables.opened.struct = "Opened"
-- added: tables.place_order.chain = "solana"
-- added: tables.place_order.columns.amount = { field = "amount", type = "u64" }
-- added: tables.place_order.columns.limit = { field = "limit", type = "Option<u16>" }
-- added: tables.place_order.columns.others = { field = "account_4", type = "Vec<Pubkey>" }
-- added: tables.place_order.columns.referrer = { field = "account_1", type = "Option<Pubkey>" }
-- added: tables.place_order.columns.trader = { field = "account_0", type = "Pubkey" }
-- added: tables.place_order.columns.vault = { field = "account_3", type = "Option<Pubkey>" }
-- added: tables.place_order.event = "TestMarket111111111111111111111111111111111::place_order"
-- added: tables.place_order.kind = "instruction"
-- added: tables.place_order.struct = "PlaceOrder"
-- added: tables.rate_movement.columns.basis_points = { field = "0", type = "u64" }
-- added: tables.rate_movement.columns.is_increase = { field = "1", type = "bool" }
-- added: tables.rate_movement.columns.signature = { field = "2", type = "Vec<u8>" }
-- added: tables.rate_movement.event = "fomc::fomc_interest_rate_dexlyn::record_interest_rate_movement_dexlyn"
-- added: tables.rate_movement.kind = "call"
-- added: tables.rate_movement.struct = "RateMovement"
-- added: tables.settle.chain = "solana"
-- added: tables.settle.columns.amount = { field = "amount", type = "u8" }
-- added: tables.settle.event = "TestMarket111111111111111111111111111111111::settle"
-- added: tables.settle.kind = "instruction"
-- added: tables.settle.struct = "Settle"
-- added: tables.signed_hop.columns.n = { field = "n", type = "u64" }
-- added: tables.signed_hop.event = "0xde::router::Hop"
-- added: tables.signed_hop.struct = "SignedHop"
-- added: tables.signed_hop.tx_sender = true
-- added: tables.stored_balance.chain = "sui"
-- added: tables.stored_balance.columns.value = { field = "value", type = "u64" }
-- added: tables.stored_balance.event = "0x2::balance::Balance<_>"
-- added: tables.stored_balance.kind = "object"
-- added: tables.stored_balance.struct = "StoredBalance"
-- added: tables.supra_sale.columns.amount_in = { field = "0", type = "u64" }
-- added: tables.supra_sale.event = "0xde::router::swap<0x1::supra_coin::SupraCoin, _, _>"
-- added: tables.supra_sale.kind = "call"
-- added: tables.supra_sale.struct = "SupraSale"
-- added: tables.swap_call.columns.amount_in = { field = "0", type = "u64" }
-- added: tables.swap_call.columns.min_out = { field = "1", type = "u64" }
-- added: tables.swap_call.event = "0xde::router::swap"
-- added: tables.swap_call.kind = "call"
-- added: tables.swap_call.struct = "SwapCall"
-- added: tables.transfer_call.columns.amount = { field = "1", type = "u64" }
-- added: tables.transfer_call.columns.recipient = { field = "0", type = "Address" }
-- added: tables.transfer_call.event = "0x1::supra_account::transfer"
-- added: tables.transfer_call.kind = "call"
-- added: tables.transfer_call.struct = "TransferCall"
-- added: tables.transfer_checked.chain = "solana"
-- added: tables.transfer_checked.columns.amount = { field = "amount", type = "u64" }
-- added: tables.transfer_checked.columns.decimals = { field = "decimals", type = "u8" }
-- added: tables.transfer_checked.columns.destination = { field = "account_2", type = "Pubkey" }
-- added: tables.transfer_checked.columns.mint = { field = "account_1", type = "Pubkey" }
-- added: tables.transfer_checked.columns.source = { field = "account_0", type = "Pubkey" }
-- added: tables.transfer_checked.event = "TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA::transfer_checked"
-- added: tables.transfer_checked.kind = "instruction"
-- added: tables.transfer_checked.struct = "TransferChecked"
-- added: tables.vault.chain = "sui"
-- added: tables.vault.columns.amount = { field = "amount", type = "u64" }
-- added: tables.vault.columns.id = { field = "id", type = "Address" }
-- added: tables.vault.event = "0xde::vault::Vault"
-- added: tables.vault.kind = "object"
-- added: tables.vault.struct = "Vault"

-- What has read "any_order" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"any_order":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"any_order":', '') <> "inputs";

-- What has read "coin_object" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"coin_object":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"coin_object":', '') <> "inputs";

-- What has read "hop" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"hop":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"hop":', '') <> "inputs";

-- What has read "opened" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"opened":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"opened":', '') <> "inputs";

-- What has read "place_order" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"place_order":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"place_order":', '') <> "inputs";

-- What has read "rate_movement" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"rate_movement":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"rate_movement":', '') <> "inputs";

-- What has read "settle" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"settle":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"settle":', '') <> "inputs";

-- What has read "signed_hop" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"signed_hop":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"signed_hop":', '') <> "inputs";

-- What has read "stored_balance" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"stored_balance":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"stored_balance":', '') <> "inputs";

-- What has read "supra_sale" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"supra_sale":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"supra_sale":', '') <> "inputs";

-- What has read "swap_call" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"swap_call":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"swap_call":', '') <> "inputs";

-- What has read "transfer_call" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"transfer_call":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"transfer_call":', '') <> "inputs";

-- What has read "transfer_checked" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"transfer_checked":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"transfer_checked":', '') <> "inputs";

-- What has read "vault" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"vault":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"vault":', '') <> "inputs";

DROP TABLE "any_order";
DELETE FROM "block_heights" WHERE "name" = 'any_order';
DELETE FROM "ingestion_errors" WHERE "collector" = 'any_order';

DROP TABLE "coin_object";
DELETE FROM "block_heights" WHERE "name" = 'coin_object';
DELETE FROM "ingestion_errors" WHERE "collector" = 'coin_object';

DROP TABLE "hop";
DELETE FROM "block_heights" WHERE "name" = 'hop';
DELETE FROM "ingestion_errors" WHERE "collector" = 'hop';

DROP TABLE "latest_vault";
-- What has written "latest_vault" is rebuilt without it, or forgotten if it writes nothing else.
UPDATE "block_heights" SET "fingerprint" = replace("fingerprint", ' latest_vault#', ' ');
DELETE FROM "block_heights" WHERE "fingerprint" LIKE '% into %' AND "fingerprint" NOT LIKE '%#%';

DROP TABLE "listing";
-- What has written "listing" is rebuilt without it, or forgotten if it writes nothing else.
UPDATE "block_heights" SET "fingerprint" = replace("fingerprint", ' listing#', ' ');
DELETE FROM "block_heights" WHERE "fingerprint" LIKE '% into %' AND "fingerprint" NOT LIKE '%#%';

DROP TABLE "opened";
DELETE FROM "block_heights" WHERE "name" = 'opened';
DELETE FROM "ingestion_errors" WHERE "collector" = 'opened';

DROP TABLE "place_order";
DELETE FROM "block_heights" WHERE "name" = 'place_order';
DELETE FROM "ingestion_errors" WHERE "collector" = 'place_order';

DROP TABLE "pool_count";
-- What has written "pool_count" is rebuilt without it, or forgotten if it writes nothing else.
UPDATE "block_heights" SET "fingerprint" = replace("fingerprint", ' pool_count#', ' ');
DELETE FROM "block_heights" WHERE "fingerprint" LIKE '% into %' AND "fingerprint" NOT LIKE '%#%';

DROP TABLE "pool_fee";
-- What has written "pool_fee" is rebuilt without it, or forgotten if it writes nothing else.
UPDATE "block_heights" SET "fingerprint" = replace("fingerprint", ' pool_fee#', ' ');
DELETE FROM "block_heights" WHERE "fingerprint" LIKE '% into %' AND "fingerprint" NOT LIKE '%#%';

DROP TABLE "rate_movement";
DELETE FROM "block_heights" WHERE "name" = 'rate_movement';
DELETE FROM "ingestion_errors" WHERE "collector" = 'rate_movement';

DROP TABLE "reserve";
-- What has written "reserve" is rebuilt without it, or forgotten if it writes nothing else.
UPDATE "block_heights" SET "fingerprint" = replace("fingerprint", ' reserve#', ' ');
DELETE FROM "block_heights" WHERE "fingerprint" LIKE '% into %' AND "fingerprint" NOT LIKE '%#%';

DROP TABLE "review";
-- What has written "review" is rebuilt without it, or forgotten if it writes nothing else.
UPDATE "block_heights" SET "fingerprint" = replace("fingerprint", ' review#', ' ');
DELETE FROM "block_heights" WHERE "fingerprint" LIKE '% into %' AND "fingerprint" NOT LIKE '%#%';

DROP TABLE "settle";
DELETE FROM "block_heights" WHERE "name" = 'settle';
DELETE FROM "ingestion_errors" WHERE "collector" = 'settle';

DROP TABLE "signed_hop";
DELETE FROM "block_heights" WHERE "name" = 'signed_hop';
DELETE FROM "ingestion_errors" WHERE "collector" = 'signed_hop';

DROP TABLE "stored_balance";
DELETE FROM "block_heights" WHERE "name" = 'stored_balance';
DELETE FROM "ingestion_errors" WHERE "collector" = 'stored_balance';

DROP TABLE "supra_sale";
DELETE FROM "block_heights" WHERE "name" = 'supra_sale';
DELETE FROM "ingestion_errors" WHERE "collector" = 'supra_sale';

DROP TABLE "swap_call";
DELETE FROM "block_heights" WHERE "name" = 'swap_call';
DELETE FROM "ingestion_errors" WHERE "collector" = 'swap_call';

DROP TABLE "trace";
-- What has written "trace" is rebuilt without it, or forgotten if it writes nothing else.
UPDATE "block_heights" SET "fingerprint" = replace("fingerprint", ' trace#', ' ');
DELETE FROM "block_heights" WHERE "fingerprint" LIKE '% into %' AND "fingerprint" NOT LIKE '%#%';

DROP TABLE "transfer_call";
DELETE FROM "block_heights" WHERE "name" = 'transfer_call';
DELETE FROM "ingestion_errors" WHERE "collector" = 'transfer_call';

DROP TABLE "transfer_checked";
DELETE FROM "block_heights" WHERE "name" = 'transfer_checked';
DELETE FROM "ingestion_errors" WHERE "collector" = 'transfer_checked';

DROP TABLE "vault";
DELETE FROM "block_heights" WHERE "name" = 'vault';
DELETE FROM "ingestion_errors" WHERE "collector" = 'vault';
