DROP TABLE "order_filled";
DELETE FROM "block_heights" WHERE "name" = 'order_filled';
DELETE FROM "ingestion_errors" WHERE "collector" = 'order_filled';
