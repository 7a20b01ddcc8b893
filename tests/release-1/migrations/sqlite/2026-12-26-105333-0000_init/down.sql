DROP TABLE "deposit";
DELETE FROM "block_heights" WHERE "name" = 'deposit';
DELETE FROM "ingestion_errors" WHERE "collector" = 'deposit';

DROP TABLE "fill";
DELETE FROM "block_heights" WHERE "name" = 'fill';
DELETE FROM "ingestion_errors" WHERE "collector" = 'fill';

DROP TABLE "samples";
DELETE FROM "block_heights" WHERE "name" = 'samples';
DELETE FROM "ingestion_errors" WHERE "collector" = 'samples';

DROP TABLE "trade";
DELETE FROM "block_heights" WHERE "name" = 'trade';
DELETE FROM "ingestion_errors" WHERE "collector" = 'trade';
