-- What this migration changed in indexer.lock, for `migrate redo`:
-- added: entities.stamp.columns.bucket = "u64"
-- added: entities.stamp.columns.version = "u32"
-- added: entities.stamp.key = ["bucket"]
-- added: entities.stamp.struct = "Stamp"
-- added: entities.total.columns.amount = "i64"
-- added: entities.total.columns.bucket = "u64"
-- added: entities.total.key = ["bucket"]
-- added: entities.total.struct = "Total"
-- added: tables.detailed_sale.also = ["0xa::shop::SaleV2"]
-- added: tables.detailed_sale.block_details = true
-- added: tables.detailed_sale.columns.amount = { field = "amount", type = "u64" }
-- added: tables.detailed_sale.columns.fee = { field = "fee", type = "Option<u64>" }
-- added: tables.detailed_sale.event = "0xa::shop::Sale"
-- added: tables.detailed_sale.struct = "DetailedSale"
-- added: tables.sale.also = ["0xa::shop::SaleV2", "0xb::mall::Sale"]
-- added: tables.sale.columns.amount = { field = "amount", type = "u64" }
-- added: tables.sale.columns.fee = { field = "fee", type = "Option<u64>" }
-- added: tables.sale.event = "0xa::shop::Sale"
-- added: tables.sale.struct = "Sale"
-- added: tables.solana_sale.also = ["TestMarket111111111111111111111111111111111::SaleV2"]
-- added: tables.solana_sale.chain = "solana"
-- added: tables.solana_sale.columns.amount = { field = "amount", type = "u64" }
-- added: tables.solana_sale.columns.fee = { field = "fee", type = "Option<u64>" }
-- added: tables.solana_sale.event = "TestMarket111111111111111111111111111111111::Sale"
-- added: tables.solana_sale.struct = "SolanaSale"
-- added: tables.sui_sale.also = ["0xb::shop::SaleV2"]
-- added: tables.sui_sale.chain = "sui"
-- added: tables.sui_sale.columns.amount = { field = "amount", type = "u64" }
-- added: tables.sui_sale.columns.fee = { field = "fee", type = "Option<u64>" }
-- added: tables.sui_sale.event = "0xa::shop::Sale"
-- added: tables.sui_sale.struct = "SuiSale"

-- What has read "detailed_sale" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"detailed_sale":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"detailed_sale":', '') <> "inputs";

-- What has read "sale" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"sale":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"sale":', '') <> "inputs";

-- What has read "solana_sale" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"solana_sale":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"solana_sale":', '') <> "inputs";

-- What has read "sui_sale" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"sui_sale":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"sui_sale":', '') <> "inputs";

DROP TABLE "detailed_sale";
DELETE FROM "block_heights" WHERE "name" = 'detailed_sale';
DELETE FROM "ingestion_errors" WHERE "collector" = 'detailed_sale';

DROP TABLE "sale";
DELETE FROM "block_heights" WHERE "name" = 'sale';
DELETE FROM "ingestion_errors" WHERE "collector" = 'sale';

DROP TABLE "solana_sale";
DELETE FROM "block_heights" WHERE "name" = 'solana_sale';
DELETE FROM "ingestion_errors" WHERE "collector" = 'solana_sale';

DROP TABLE "stamp";
-- What has written "stamp" is rebuilt without it, or forgotten if it writes nothing else.
UPDATE "block_heights" SET "fingerprint" = replace("fingerprint", ' stamp#', ' ');
DELETE FROM "block_heights" WHERE "fingerprint" LIKE '% into %' AND "fingerprint" NOT LIKE '%#%';

DROP TABLE "sui_sale";
DELETE FROM "block_heights" WHERE "name" = 'sui_sale';
DELETE FROM "ingestion_errors" WHERE "collector" = 'sui_sale';

DROP TABLE "total";
-- What has written "total" is rebuilt without it, or forgotten if it writes nothing else.
UPDATE "block_heights" SET "fingerprint" = replace("fingerprint", ' total#', ' ');
DELETE FROM "block_heights" WHERE "fingerprint" LIKE '% into %' AND "fingerprint" NOT LIKE '%#%';
