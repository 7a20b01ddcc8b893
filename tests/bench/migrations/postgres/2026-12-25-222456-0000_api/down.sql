DROP TABLE "deposits";
DELETE FROM "block_heights" WHERE "name" = 'deposits';
DELETE FROM "ingestion_errors" WHERE "collector" = 'deposits';
