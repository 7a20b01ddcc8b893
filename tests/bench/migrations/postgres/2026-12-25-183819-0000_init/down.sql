DROP TABLE "swaps";
DELETE FROM "block_heights" WHERE "name" = 'swaps';
DELETE FROM "ingestion_errors" WHERE "collector" = 'swaps';
