DROP TABLE "trades";
DELETE FROM "block_heights" WHERE "name" = 'trades';
DELETE FROM "ingestion_errors" WHERE "collector" = 'trades';
