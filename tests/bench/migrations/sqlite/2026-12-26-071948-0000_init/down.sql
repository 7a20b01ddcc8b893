DROP TABLE "deposits";
DELETE FROM "block_heights" WHERE "name" = 'deposits';
DELETE FROM "ingestion_errors" WHERE "collector" = 'deposits';

DROP TABLE "fills";
DELETE FROM "block_heights" WHERE "name" = 'fills';
DELETE FROM "ingestion_errors" WHERE "collector" = 'fills';

DROP TABLE "swaps";
DELETE FROM "block_heights" WHERE "name" = 'swaps';
DELETE FROM "ingestion_errors" WHERE "collector" = 'swaps';

DROP TABLE "trades";
DELETE FROM "block_heights" WHERE "name" = 'trades';
DELETE FROM "ingestion_errors" WHERE "collector" = 'trades';
