-- What has read "coin_deposit" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"coin_deposit":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"coin_deposit":', '') <> "inputs";

-- What has read "coin_withdraw" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"coin_withdraw":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"coin_withdraw":', '') <> "inputs";

-- What has read "liquidity_added_event" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"liquidity_added_event":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"liquidity_added_event":', '') <> "inputs";

-- What has read "liquidity_removed_event" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"liquidity_removed_event":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"liquidity_removed_event":', '') <> "inputs";

-- What has read "swap_call" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"swap_call":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"swap_call":', '') <> "inputs";

-- What has read "swap_event" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"swap_event":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"swap_event":', '') <> "inputs";

DROP TABLE "balance";
-- What has written "balance" is rebuilt without it, or forgotten if it writes nothing else.
UPDATE "block_heights" SET "fingerprint" = replace("fingerprint", ' balance#', ' ');
DELETE FROM "block_heights" WHERE "fingerprint" LIKE '% into %' AND "fingerprint" NOT LIKE '%#%';

DROP TABLE "candle";
-- What has written "candle" is rebuilt without it, or forgotten if it writes nothing else.
UPDATE "block_heights" SET "fingerprint" = replace("fingerprint", ' candle#', ' ');
DELETE FROM "block_heights" WHERE "fingerprint" LIKE '% into %' AND "fingerprint" NOT LIKE '%#%';

DROP TABLE "coin_deposit";
DELETE FROM "block_heights" WHERE "name" = 'coin_deposit';
DELETE FROM "ingestion_errors" WHERE "collector" = 'coin_deposit';

DROP TABLE "coin_withdraw";
DELETE FROM "block_heights" WHERE "name" = 'coin_withdraw';
DELETE FROM "ingestion_errors" WHERE "collector" = 'coin_withdraw';

DROP TABLE "liquidity_added_event";
DELETE FROM "block_heights" WHERE "name" = 'liquidity_added_event';
DELETE FROM "ingestion_errors" WHERE "collector" = 'liquidity_added_event';

DROP TABLE "liquidity_removed_event";
DELETE FROM "block_heights" WHERE "name" = 'liquidity_removed_event';
DELETE FROM "ingestion_errors" WHERE "collector" = 'liquidity_removed_event';

DROP TABLE "pool";
-- What has written "pool" is rebuilt without it, or forgotten if it writes nothing else.
UPDATE "block_heights" SET "fingerprint" = replace("fingerprint", ' pool#', ' ');
DELETE FROM "block_heights" WHERE "fingerprint" LIKE '% into %' AND "fingerprint" NOT LIKE '%#%';

DROP TABLE "swap_call";
DELETE FROM "block_heights" WHERE "name" = 'swap_call';
DELETE FROM "ingestion_errors" WHERE "collector" = 'swap_call';

DROP TABLE "swap_event";
DELETE FROM "block_heights" WHERE "name" = 'swap_event';
DELETE FROM "ingestion_errors" WHERE "collector" = 'swap_event';

DROP TABLE "trader_volume";
-- What has written "trader_volume" is rebuilt without it, or forgotten if it writes nothing else.
UPDATE "block_heights" SET "fingerprint" = replace("fingerprint", ' trader_volume#', ' ');
DELETE FROM "block_heights" WHERE "fingerprint" LIKE '% into %' AND "fingerprint" NOT LIKE '%#%';
