DROP TABLE "coin_deposit";
DELETE FROM "block_heights" WHERE "name" = 'coin_deposit';
DELETE FROM "ingestion_errors" WHERE "collector" = 'coin_deposit';
