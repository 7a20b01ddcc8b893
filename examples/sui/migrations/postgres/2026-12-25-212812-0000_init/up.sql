-- supra-indexer stamp: b92cb0f89d1db0a5

-- book::order_info::OrderFilled
CREATE TABLE "order_filled" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "tx_sender" text NOT NULL,
    "pool_id" text NOT NULL,
    "order_id" numeric(39,0) NOT NULL,
    "price" numeric(20,0) NOT NULL,
    "quantity" numeric(20,0) NOT NULL,
    "taker_is_bid" boolean NOT NULL,
    "asset" text NOT NULL,
    "timestamp" numeric(20,0) NOT NULL,
    CONSTRAINT "order_filled_pkey_5182e940" PRIMARY KEY ("block_height", "event_index")
);
CREATE INDEX "order_filled_pool_id_idx_567dd452"
    ON "order_filled" ("pool_id", "block_height", "event_index");

-- The indexer's own tables. It would create them itself, but later migrations need them.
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
