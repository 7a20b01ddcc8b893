PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE IF NOT EXISTS "block_heights" (
    "name" text NOT NULL PRIMARY KEY,
    "block_height" bigint NOT NULL,
    "first_block" bigint NOT NULL,
    "chain_id" text NOT NULL,
    "event_type" text,
    "fingerprint" text,
    "generation" bigint NOT NULL,
    "inputs" text,
    "problem" text,
    "landmark" text,
    "holder" integer NOT NULL DEFAULT 0
);
INSERT INTO block_heights VALUES('print:fill',3,1,'3iBnLWYqNpsnUpN38wuBAhZEPv3G7gcYxi5rb4Esqkce',NULL,'sink',1,'{"fill":0}',NULL,NULL,0);
INSERT INTO block_heights VALUES('fill',3,1,'3iBnLWYqNpsnUpN38wuBAhZEPv3G7gcYxi5rb4Esqkce','0xde::order_info::OrderFilled','5e27b573da49d5c5',0,NULL,NULL,'3 6MbFeb3RkLx7AEppTRNGwaqXrc5j7tUxmuk6Sh1z3YVB',0);
CREATE TABLE IF NOT EXISTS "__supra_indexer_replicas" (
    "id" integer NOT NULL PRIMARY KEY,
    "seen_at" timestamptz NOT NULL,
    "backend" integer NOT NULL,
    "jobs" text NOT NULL
);
CREATE TABLE IF NOT EXISTS "ingestion_errors" (
    "collector" text NOT NULL,
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "reason" text NOT NULL,
    "raw_event" text NOT NULL,
    "details" text,
    "resolved" boolean NOT NULL,
    PRIMARY KEY ("collector", "block_height", "event_index")
);
CREATE TABLE __supra_indexer_versions (version bigint NOT NULL PRIMARY KEY);
INSERT INTO __supra_indexer_versions VALUES(1);
CREATE TABLE __diesel_schema_migrations (
       version VARCHAR(50) PRIMARY KEY NOT NULL,
       run_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP
);
INSERT INTO __diesel_schema_migrations VALUES('202612261053330000','2026-12-26 10:55:30');
INSERT INTO __diesel_schema_migrations VALUES('202612261053330001','2026-12-26 10:55:30');
CREATE TABLE IF NOT EXISTS "deposit" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "tx_sender" text,
    "coin_type" text NOT NULL,
    "account" text NOT NULL,
    "amount" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS "fill" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "tx_sender" text NOT NULL,
    "pool_id" text NOT NULL,
    "order_id" NOT NULL,
    "price" NOT NULL,
    "quantity" NOT NULL,
    "taker_is_bid" integer NOT NULL,
    "asset" text NOT NULL,
    "timestamp" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;
INSERT INTO fill VALUES(1,0,'G566qAYdzHRg8EZLyU3oGZhZri6d2XpsnHZrScQX697Z','2023-11-14T22:13:20.250000Z','0x000000000000000000000000000000000000000000000000000000000000000a','0xf208dfa2e631672c6a3b73ca9526a639dc035f90918a7e8ce55f4647abb99243','000000000000000000000000000000000000000261101380248248259639536918694367929155',13067230,10643143971,1,'5f1e0c3b7a9d2846e0b1c5d7f3a29486c1d0e7b5a3f29c8d6e4b0a1f7c3d5e90::simulated::USD',1);
INSERT INTO fill VALUES(2,0,'Ffxn2vqhtiD1rrpiZ29h5ChqGEyA3vxJk31vTgsaPLCY','2023-11-14T22:13:20.500000Z','0x000000000000000000000000000000000000000000000000000000000000000a','0xb1bed1b6cdbd33a83dfeb5aae597dc8886461af303bb583db0e16f4d76de63c7','000000000000000000000000000000000000000325518586199016945435335325569011175590',6639748,805368009356,1,'0000000000000000000000000000000000000000000000000000000000000002::sui::SUI',2);
INSERT INTO fill VALUES(3,0,'GZAqWQpWhhufC8xov2FVymu3sFmFjKDHdLDuVt58WjuV','2023-11-14T22:13:20.750000Z','0x000000000000000000000000000000000000000000000000000000000000000a','0x2b4a4779ad41891f0daf55b81aea4db6f8008338b9e973e12d3055d139f70ac8','000000000000000000000000000000000000000224061393164549934504891532047479099928',16316486,738613396814,1,'5f1e0c3b7a9d2846e0b1c5d7f3a29486c1d0e7b5a3f29c8d6e4b0a1f7c3d5e90::simulated::USD',3);
CREATE TABLE IF NOT EXISTS "samples" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "type_args" text NOT NULL,
    "flag" integer NOT NULL,
    "tiny" integer NOT NULL,
    "small" integer NOT NULL,
    "medium" bigint NOT NULL,
    "larger" NOT NULL,
    "largest" NOT NULL,
    "label" text NOT NULL,
    "bytes" blob NOT NULL,
    "digest" blob NOT NULL,
    "maybe",
    "legs" text NOT NULL,
    "side" text NOT NULL,
    "anything" text NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS "trade" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text,
    "tx_sender" text NOT NULL,
    "mint" text NOT NULL,
    "trader" text NOT NULL,
    "sequence" NOT NULL,
    "sol_amount" NOT NULL,
    "token_amount" NOT NULL,
    "is_buy" integer NOT NULL,
    "timestamp" bigint NOT NULL,
    "symbol" text,
    "fee" real,
    "change",
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;
CREATE TABLE handled (block_height bigint NOT NULL PRIMARY KEY);
CREATE INDEX "deposit_account_idx_a602b4ee"
    ON "deposit" ("account");
CREATE INDEX "samples_flag_tiny_idx_bee05294"
    ON "samples" ("flag", "tiny");
CREATE INDEX "samples_label_idx_787027ae"
    ON "samples" ("label");
COMMIT;
