DROP TABLE "any_fee";
DELETE FROM "block_heights" WHERE "name" = 'any_fee';
DELETE FROM "ingestion_errors" WHERE "collector" = 'any_fee';

DROP TABLE "timed_deposit";
DELETE FROM "block_heights" WHERE "name" = 'timed_deposit';
DELETE FROM "ingestion_errors" WHERE "collector" = 'timed_deposit';

DROP TABLE "usd_fee";
DELETE FROM "block_heights" WHERE "name" = 'usd_fee';
DELETE FROM "ingestion_errors" WHERE "collector" = 'usd_fee';
