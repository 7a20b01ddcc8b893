DROP TABLE "funding";
DELETE FROM "block_heights" WHERE "name" = 'funding';
DELETE FROM "ingestion_errors" WHERE "collector" = 'funding';

DROP TABLE "jupiter_fee";
DELETE FROM "block_heights" WHERE "name" = 'jupiter_fee';
DELETE FROM "ingestion_errors" WHERE "collector" = 'jupiter_fee';

DROP TABLE "jupiter_swap";
DELETE FROM "block_heights" WHERE "name" = 'jupiter_swap';
DELETE FROM "ingestion_errors" WHERE "collector" = 'jupiter_swap';

DROP TABLE "pump_create";
DELETE FROM "block_heights" WHERE "name" = 'pump_create';
DELETE FROM "ingestion_errors" WHERE "collector" = 'pump_create';

DROP TABLE "pump_trade";
DELETE FROM "block_heights" WHERE "name" = 'pump_trade';
DELETE FROM "ingestion_errors" WHERE "collector" = 'pump_trade';

DROP TABLE "raydium_swap";
DELETE FROM "block_heights" WHERE "name" = 'raydium_swap';
DELETE FROM "ingestion_errors" WHERE "collector" = 'raydium_swap';

DROP TABLE "trade";
DELETE FROM "block_heights" WHERE "name" = 'trade';
DELETE FROM "ingestion_errors" WHERE "collector" = 'trade';
