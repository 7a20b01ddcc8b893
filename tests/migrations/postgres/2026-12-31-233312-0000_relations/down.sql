-- What this migration changed in indexer.lock, for `migrate redo`:
-- added: entities.tag.columns.details = "Option<Json>"
-- added: entities.tag.columns.first_owner = "Option<Address>"
-- added: entities.tag.columns.last_owner = "Address"
-- added: entities.tag.columns.name = "String"
-- added: entities.tag.key = ["name"]
-- added: entities.tag.struct = "Tag"
-- added: entities.tariff.columns.amount = "i128"
-- added: entities.tariff.columns.bytes = "Vec<u8>"
-- added: entities.tariff.columns.fee = "u32"
-- added: entities.tariff.columns.uses = "u16"
-- added: entities.tariff.key = ["amount", "fee"]
-- added: entities.tariff.struct = "Tariff"
-- added: tables.entry.block_time = true
-- added: tables.entry.columns.action = { field = "action", type = "u8" }
-- added: tables.entry.columns.amount = { field = "amount", type = "i128" }
-- added: tables.entry.columns.fee = { field = "fee", type = "Option<u32>" }
-- added: tables.entry.columns.name = { field = "name", type = "String" }
-- added: tables.entry.columns.owner = { field = "owner", type = "Address" }
-- added: tables.entry.event = "0xa::script::Step"
-- added: tables.entry.indexes."name" = true
-- added: tables.entry.indexes."owner, name" = true
-- added: tables.entry.struct = "Entry"

-- What has read "entry" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"entry":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"entry":', '') <> "inputs";

DROP TABLE "entry";
DELETE FROM "block_heights" WHERE "name" = 'entry';
DELETE FROM "ingestion_errors" WHERE "collector" = 'entry';

DROP TABLE "tag";
-- What has written "tag" is rebuilt without it, or forgotten if it writes nothing else.
UPDATE "block_heights" SET "fingerprint" = replace("fingerprint", ' tag#', ' ');
DELETE FROM "block_heights" WHERE "fingerprint" LIKE '% into %' AND "fingerprint" NOT LIKE '%#%';

DROP TABLE "tariff";
-- What has written "tariff" is rebuilt without it, or forgotten if it writes nothing else.
UPDATE "block_heights" SET "fingerprint" = replace("fingerprint", ' tariff#', ' ');
DELETE FROM "block_heights" WHERE "fingerprint" LIKE '% into %' AND "fingerprint" NOT LIKE '%#%';
