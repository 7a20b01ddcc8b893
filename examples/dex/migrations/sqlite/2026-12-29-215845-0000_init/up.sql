-- supra-indexer stamp: a78b87d862f6ab40

-- Balance
CREATE TABLE "balance" (
    "account" text NOT NULL,
    "coin_type" text NOT NULL,
    "amount" text NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("account", "coin_type")
) WITHOUT ROWID;
CREATE INDEX "balance_amount_idx_9ede5889"
    ON "balance" ("amount");

-- Candle
CREATE TABLE "candle" (
    "pair_x" text NOT NULL,
    "pair_y" text NOT NULL,
    "curve" text NOT NULL,
    "period" bigint NOT NULL,
    "start" text NOT NULL,
    "open" real NOT NULL,
    "high" real NOT NULL,
    "low" real NOT NULL,
    "close" real NOT NULL,
    "x_sold" NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("pair_x", "pair_y", "curve", "period", "start")
) WITHOUT ROWID;

-- 0x1::coin::CoinDeposit
CREATE TABLE "coin_deposit" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "coin_type" text NOT NULL,
    "account" text NOT NULL,
    "amount" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- 0x1::coin::CoinWithdraw
CREATE TABLE "coin_withdraw" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "coin_type" text NOT NULL,
    "account" text NOT NULL,
    "amount" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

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

-- Pool
CREATE TABLE "pool" (
    "pair_x" text NOT NULL,
    "pair_y" text NOT NULL,
    "curve" text NOT NULL,
    "reserve_x" NOT NULL,
    "reserve_y" NOT NULL,
    "swaps" NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("pair_x", "pair_y", "curve")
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

-- TraderVolume
CREATE TABLE "trader_volume" (
    "trader" text NOT NULL,
    "coin" text NOT NULL,
    "volume" NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("trader", "coin")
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
