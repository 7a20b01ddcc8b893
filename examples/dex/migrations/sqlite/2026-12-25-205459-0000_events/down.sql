DROP TABLE "liquidity_added_event";
DELETE FROM "block_heights" WHERE "name" = 'liquidity_added_event';
DELETE FROM "ingestion_errors" WHERE "collector" = 'liquidity_added_event';

DROP TABLE "liquidity_removed_event";
DELETE FROM "block_heights" WHERE "name" = 'liquidity_removed_event';
DELETE FROM "ingestion_errors" WHERE "collector" = 'liquidity_removed_event';

DROP TABLE "swap_event";
DELETE FROM "block_heights" WHERE "name" = 'swap_event';
DELETE FROM "ingestion_errors" WHERE "collector" = 'swap_event';
