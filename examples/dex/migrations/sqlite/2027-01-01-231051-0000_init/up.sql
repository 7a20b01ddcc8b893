-- supra-indexer stamp: 451a72edd43eb1be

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
CREATE INDEX "balance_block_height_idx_614f60d8"
    ON "balance" ("block_height");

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
    "volume" NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("pair_x", "pair_y", "curve", "period", "start")
) WITHOUT ROWID;
CREATE INDEX "candle_block_height_idx_700a9395"
    ON "candle" ("block_height");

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
CREATE INDEX "coin_deposit_account_idx_9fc65db2"
    ON "coin_deposit" ("account");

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
CREATE INDEX "coin_withdraw_account_idx_732d815c"
    ON "coin_withdraw" ("account");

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
CREATE INDEX "pool_block_height_idx_fa60b260"
    ON "pool" ("block_height");

-- dex::router::swap
CREATE TABLE "swap_call" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "tx_sender" text,
    "type_args" text NOT NULL,
    "next_event_index" bigint NOT NULL,
    "success" integer NOT NULL,
    "vm_status" text NOT NULL,
    "gas_used" NOT NULL,
    "tx_kind" text NOT NULL,
    "multisig_address" text,
    "amount_in" NOT NULL,
    "min_amount_out" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;
CREATE INDEX "swap_call_tx_sender_idx_302da6d7"
    ON "swap_call" ("tx_sender");

-- dex::liquidity_pool::SwapEvent
CREATE TABLE "swap_event" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "tx_sender" text,
    "event_type" text NOT NULL,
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
    "fee",
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;
CREATE INDEX "swap_event_block_time_idx_a8c77544"
    ON "swap_event" ("block_time");
CREATE INDEX "swap_event_pair_x_pair_y_curve_idx_fe9da3d3"
    ON "swap_event" ("pair_x", "pair_y", "curve");
CREATE INDEX "swap_event_tx_sender_idx_ce4a63dd"
    ON "swap_event" ("tx_sender");

-- TraderVolume
CREATE TABLE "trader_volume" (
    "trader" text NOT NULL,
    "coin" text NOT NULL,
    "volume" NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("trader", "coin")
) WITHOUT ROWID;
CREATE INDEX "trader_volume_coin_volume_idx_421b2f3d"
    ON "trader_volume" ("coin", "volume");
CREATE INDEX "trader_volume_block_height_idx_47b1c239"
    ON "trader_volume" ("block_height");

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
