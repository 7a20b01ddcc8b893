DROP TABLE "trade_event";
DELETE FROM "block_heights" WHERE "name" = 'trade_event';
DELETE FROM "ingestion_errors" WHERE "collector" = 'trade_event';
