DROP TABLE "asset_deposit";
DELETE FROM "block_heights" WHERE "name" = 'asset_deposit';
DELETE FROM "ingestion_errors" WHERE "collector" = 'asset_deposit';

DROP TABLE "coin_register";
DELETE FROM "block_heights" WHERE "name" = 'coin_register';
DELETE FROM "ingestion_errors" WHERE "collector" = 'coin_register';

DROP TABLE "deposit";
DELETE FROM "block_heights" WHERE "name" = 'deposit';
DELETE FROM "ingestion_errors" WHERE "collector" = 'deposit';

DROP TABLE "dex_swap";
DELETE FROM "block_heights" WHERE "name" = 'dex_swap';
DELETE FROM "ingestion_errors" WHERE "collector" = 'dex_swap';

DROP TABLE "everything";
DELETE FROM "block_heights" WHERE "name" = 'everything';
DELETE FROM "ingestion_errors" WHERE "collector" = 'everything';

DROP TABLE "generic_swap";
DELETE FROM "block_heights" WHERE "name" = 'generic_swap';
DELETE FROM "ingestion_errors" WHERE "collector" = 'generic_swap';

DROP TABLE "oracle";
DELETE FROM "block_heights" WHERE "name" = 'oracle';
DELETE FROM "ingestion_errors" WHERE "collector" = 'oracle';

DROP TABLE "order";
DELETE FROM "block_heights" WHERE "name" = 'order';
DELETE FROM "ingestion_errors" WHERE "collector" = 'order';

DROP TABLE "stable_swap";
DELETE FROM "block_heights" WHERE "name" = 'stable_swap';
DELETE FROM "ingestion_errors" WHERE "collector" = 'stable_swap';

DROP TABLE "swap";
DELETE FROM "block_heights" WHERE "name" = 'swap';
DELETE FROM "ingestion_errors" WHERE "collector" = 'swap';
