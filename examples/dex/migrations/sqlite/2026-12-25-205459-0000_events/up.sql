-- supra-indexer stamp: efaf56ba8405bedd

-- dex::liquidity_pool::LiquidityAddedEvent
CREATE TABLE "liquidity_added_event" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "tx_sender" text,
    "pair_x" text NOT NULL,
    "pair_y" text NOT NULL,
    "curve" text NOT NULL,
    "added_x_val" NOT NULL,
    "added_y_val" NOT NULL,
    "lp_tokens_received" NOT NULL,
    "timestamp" NOT NULL,
    "reserve_x" NOT NULL,
    "reserve_y" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- dex::liquidity_pool::LiquidityRemovedEvent
CREATE TABLE "liquidity_removed_event" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "tx_sender" text,
    "pair_x" text NOT NULL,
    "pair_y" text NOT NULL,
    "curve" text NOT NULL,
    "returned_x_val" NOT NULL,
    "returned_y_val" NOT NULL,
    "lp_tokens_burned" NOT NULL,
    "timestamp" NOT NULL,
    "reserve_x" NOT NULL,
    "reserve_y" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- dex::liquidity_pool::SwapEvent
CREATE TABLE "swap_event" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "tx_sender" text,
    "pair_x" text NOT NULL,
    "pair_y" text NOT NULL,
    "curve" text NOT NULL,
    "x_in" NOT NULL,
    "x_out" NOT NULL,
    "y_in" NOT NULL,
    "y_out" NOT NULL,
    "timestamp" NOT NULL,
    "reserve_x" NOT NULL,
    "reserve_y" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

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
