-- What has read "buy" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"buy":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"buy":', '') <> "inputs";

-- What has read "listed" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"listed":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"listed":', '') <> "inputs";

-- What has read "opened" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"opened":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"opened":', '') <> "inputs";

-- What has read "order" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"order":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"order":', '') <> "inputs";

-- What has read "sale" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"sale":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"sale":', '') <> "inputs";

-- What has read "vault" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"vault":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"vault":', '') <> "inputs";

DROP TABLE "bar";
-- What has written "bar" is rebuilt without it, or forgotten if it writes nothing else.
UPDATE "block_heights" SET "fingerprint" = replace("fingerprint", ' bar#', ' ');
DELETE FROM "block_heights" WHERE "fingerprint" LIKE '% into %' AND "fingerprint" NOT LIKE '%#%';

DROP TABLE "buy";
DELETE FROM "block_heights" WHERE "name" = 'buy';
DELETE FROM "ingestion_errors" WHERE "collector" = 'buy';

DROP TABLE "label";
-- What has written "label" is rebuilt without it, or forgotten if it writes nothing else.
UPDATE "block_heights" SET "fingerprint" = replace("fingerprint", ' label#', ' ');
DELETE FROM "block_heights" WHERE "fingerprint" LIKE '% into %' AND "fingerprint" NOT LIKE '%#%';

DROP TABLE "latest_vault";
-- What has written "latest_vault" is rebuilt without it, or forgotten if it writes nothing else.
UPDATE "block_heights" SET "fingerprint" = replace("fingerprint", ' latest_vault#', ' ');
DELETE FROM "block_heights" WHERE "fingerprint" LIKE '% into %' AND "fingerprint" NOT LIKE '%#%';

DROP TABLE "listed";
DELETE FROM "block_heights" WHERE "name" = 'listed';
DELETE FROM "ingestion_errors" WHERE "collector" = 'listed';

DROP TABLE "opened";
DELETE FROM "block_heights" WHERE "name" = 'opened';
DELETE FROM "ingestion_errors" WHERE "collector" = 'opened';

DROP TABLE "order";
DELETE FROM "block_heights" WHERE "name" = 'order';
DELETE FROM "ingestion_errors" WHERE "collector" = 'order';

DROP TABLE "rate";
-- What has written "rate" is rebuilt without it, or forgotten if it writes nothing else.
UPDATE "block_heights" SET "fingerprint" = replace("fingerprint", ' rate#', ' ');
DELETE FROM "block_heights" WHERE "fingerprint" LIKE '% into %' AND "fingerprint" NOT LIKE '%#%';

DROP TABLE "sale";
DELETE FROM "block_heights" WHERE "name" = 'sale';
DELETE FROM "ingestion_errors" WHERE "collector" = 'sale';

DROP TABLE "seller";
-- What has written "seller" is rebuilt without it, or forgotten if it writes nothing else.
UPDATE "block_heights" SET "fingerprint" = replace("fingerprint", ' seller#', ' ');
DELETE FROM "block_heights" WHERE "fingerprint" LIKE '% into %' AND "fingerprint" NOT LIKE '%#%';

DROP TABLE "vault";
DELETE FROM "block_heights" WHERE "name" = 'vault';
DELETE FROM "ingestion_errors" WHERE "collector" = 'vault';
