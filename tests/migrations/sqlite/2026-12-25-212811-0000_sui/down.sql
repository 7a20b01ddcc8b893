DROP TABLE "deep_burned";
DELETE FROM "block_heights" WHERE "name" = 'deep_burned';
DELETE FROM "ingestion_errors" WHERE "collector" = 'deep_burned';

DROP TABLE "fill";
DELETE FROM "block_heights" WHERE "name" = 'fill';
DELETE FROM "ingestion_errors" WHERE "collector" = 'fill';

DROP TABLE "flash_loan";
DELETE FROM "block_heights" WHERE "name" = 'flash_loan';
DELETE FROM "ingestion_errors" WHERE "collector" = 'flash_loan';

DROP TABLE "order_filled";
DELETE FROM "block_heights" WHERE "name" = 'order_filled';
DELETE FROM "ingestion_errors" WHERE "collector" = 'order_filled';

DROP TABLE "routed";
DELETE FROM "block_heights" WHERE "name" = 'routed';
DELETE FROM "ingestion_errors" WHERE "collector" = 'routed';
