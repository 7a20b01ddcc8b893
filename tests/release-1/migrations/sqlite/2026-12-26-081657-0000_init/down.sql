DROP TABLE "deposit";
DELETE FROM "block_heights" WHERE "name" = 'deposit';
DELETE FROM "ingestion_errors" WHERE "collector" = 'deposit';

DROP TABLE "fill";
DELETE FROM "block_heights" WHERE "name" = 'fill';
DELETE FROM "ingestion_errors" WHERE "collector" = 'fill';

DROP TABLE "trade";
DELETE FROM "block_heights" WHERE "name" = 'trade';
DELETE FROM "ingestion_errors" WHERE "collector" = 'trade';
