-- What this migration changed in indexer.lock, for `migrate redo`:
-- added: entities.price.columns.price = "u64"
-- added: entities.price.columns.timestamp = "u64"
-- added: entities.price.key = ["timestamp"]
-- added: entities.price.struct = "Price"
-- added: tables.buy.chain = "solana"
-- added: tables.buy.columns.amount = { field = "amount", type = "u64" }
-- added: tables.buy.columns.others = { field = "account_1", type = "Vec<Pubkey>" }
-- added: tables.buy.columns.trader = { field = "account_0", type = "Pubkey" }
-- added: tables.buy.event = "TestMarket111111111111111111111111111111111::buy"
-- added: tables.buy.kind = "instruction"
-- added: tables.buy.struct = "Buy"

-- What has read "buy" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"buy":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"buy":', '') <> "inputs";

DROP TABLE "buy";
DELETE FROM "block_heights" WHERE "name" = 'buy';
DELETE FROM "ingestion_errors" WHERE "collector" = 'buy';

DROP TABLE "price";
-- What has written "price" is rebuilt without it, or forgotten if it writes nothing else.
UPDATE "block_heights" SET "fingerprint" = replace("fingerprint", ' price#', ' ');
DELETE FROM "block_heights" WHERE "fingerprint" LIKE '% into %' AND "fingerprint" NOT LIKE '%#%';
