DROP TABLE "fills";
DELETE FROM "block_heights" WHERE "name" = 'fills';
DELETE FROM "ingestion_errors" WHERE "collector" = 'fills';
