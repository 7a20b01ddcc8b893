-- What this migration changed in indexer.lock, for `migrate redo`:
-- added: tables.timed_hop.block_time = true
-- added: tables.timed_hop.columns.n = { field = "n", type = "u64" }
-- added: tables.timed_hop.event = "0xde::router::Hop"
-- added: tables.timed_hop.struct = "TimedHop"
-- added: tables.timed_quote.block_time = true
-- added: tables.timed_quote.columns.n = { field = "n", type = "u64" }
-- added: tables.timed_quote.event = "0xde::router::Quote"
-- added: tables.timed_quote.struct = "TimedQuote"
-- added: tables.traced_hop.block_time = true
-- added: tables.traced_hop.columns.n = { field = "n", type = "u64" }
-- added: tables.traced_hop.event = "0xde::router::Hop"
-- added: tables.traced_hop.struct = "TracedHop"
-- added: tables.traced_hop.tx_function = true
-- added: tables.traced_hop.tx_sender = true

-- What has read "timed_hop" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"timed_hop":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"timed_hop":', '') <> "inputs";

-- What has read "timed_quote" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"timed_quote":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"timed_quote":', '') <> "inputs";

-- What has read "traced_hop" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"traced_hop":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"traced_hop":', '') <> "inputs";

DROP TABLE "timed_hop";
DELETE FROM "block_heights" WHERE "name" = 'timed_hop';
DELETE FROM "ingestion_errors" WHERE "collector" = 'timed_hop';

DROP TABLE "timed_quote";
DELETE FROM "block_heights" WHERE "name" = 'timed_quote';
DELETE FROM "ingestion_errors" WHERE "collector" = 'timed_quote';

DROP TABLE "traced_hop";
DELETE FROM "block_heights" WHERE "name" = 'traced_hop';
DELETE FROM "ingestion_errors" WHERE "collector" = 'traced_hop';
