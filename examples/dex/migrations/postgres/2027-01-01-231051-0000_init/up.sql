-- supra-indexer stamp: 451a72edd43eb1be

-- Balance
CREATE TABLE "balance" (
    "account" text COLLATE "C" NOT NULL,
    "coin_type" text COLLATE "C" NOT NULL,
    "amount" numeric(39,0) NOT NULL,
    "block_height" bigint NOT NULL,
    CONSTRAINT "balance_pkey_f998390b" PRIMARY KEY ("account", "coin_type")
);
CREATE INDEX "balance_amount_idx_9ede5889"
    ON "balance" ("amount", "account", "coin_type");
CREATE INDEX "balance_block_height_idx_614f60d8"
    ON "balance" ("block_height");

-- Candle
CREATE TABLE "candle" (
    "pair_x" text COLLATE "C" NOT NULL,
    "pair_y" text COLLATE "C" NOT NULL,
    "curve" text COLLATE "C" NOT NULL,
    "period" bigint NOT NULL,
    "start" timestamp with time zone NOT NULL,
    "open" double precision NOT NULL,
    "high" double precision NOT NULL,
    "low" double precision NOT NULL,
    "close" double precision NOT NULL,
    "volume" numeric(78,0) NOT NULL,
    "block_height" bigint NOT NULL,
    CONSTRAINT "candle_pkey_32c43ef8" PRIMARY KEY ("pair_x", "pair_y", "curve", "period", "start")
);
CREATE INDEX "candle_block_height_idx_700a9395"
    ON "candle" ("block_height");

-- 0x1::coin::CoinDeposit
CREATE TABLE "coin_deposit" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "coin_type" text NOT NULL,
    "account" text NOT NULL,
    "amount" numeric(20,0) NOT NULL,
    CONSTRAINT "coin_deposit_pkey_1c547121" PRIMARY KEY ("block_height", "event_index")
);
CREATE INDEX "coin_deposit_account_idx_9fc65db2"
    ON "coin_deposit" ("account", "block_height", "event_index");

-- 0x1::coin::CoinWithdraw
CREATE TABLE "coin_withdraw" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "coin_type" text NOT NULL,
    "account" text NOT NULL,
    "amount" numeric(20,0) NOT NULL,
    CONSTRAINT "coin_withdraw_pkey_6057fb0b" PRIMARY KEY ("block_height", "event_index")
);
CREATE INDEX "coin_withdraw_account_idx_732d815c"
    ON "coin_withdraw" ("account", "block_height", "event_index");

-- dex::liquidity_pool::LiquidityAddedEvent
CREATE TABLE "liquidity_added_event" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "tx_sender" text,
    "pair_x" text NOT NULL,
    "pair_y" text NOT NULL,
    "curve" text NOT NULL,
    "added_x_val" numeric(20,0) NOT NULL,
    "added_y_val" numeric(20,0) NOT NULL,
    "lp_tokens_received" numeric(20,0) NOT NULL,
    "timestamp" numeric(20,0) NOT NULL,
    "reserve_x" numeric(20,0) NOT NULL,
    "reserve_y" numeric(20,0) NOT NULL,
    CONSTRAINT "liquidity_added_event_pkey_1fff6b41" PRIMARY KEY ("block_height", "event_index")
);

-- dex::liquidity_pool::LiquidityRemovedEvent
CREATE TABLE "liquidity_removed_event" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "tx_sender" text,
    "pair_x" text NOT NULL,
    "pair_y" text NOT NULL,
    "curve" text NOT NULL,
    "returned_x_val" numeric(20,0) NOT NULL,
    "returned_y_val" numeric(20,0) NOT NULL,
    "lp_tokens_burned" numeric(20,0) NOT NULL,
    "timestamp" numeric(20,0) NOT NULL,
    "reserve_x" numeric(20,0) NOT NULL,
    "reserve_y" numeric(20,0) NOT NULL,
    CONSTRAINT "liquidity_removed_event_pkey_24a6dcb7" PRIMARY KEY ("block_height", "event_index")
);

-- Pool
CREATE TABLE "pool" (
    "pair_x" text COLLATE "C" NOT NULL,
    "pair_y" text COLLATE "C" NOT NULL,
    "curve" text COLLATE "C" NOT NULL,
    "reserve_x" numeric(20,0) NOT NULL,
    "reserve_y" numeric(20,0) NOT NULL,
    "swaps" numeric(20,0) NOT NULL,
    "block_height" bigint NOT NULL,
    CONSTRAINT "pool_pkey_a88b1083" PRIMARY KEY ("pair_x", "pair_y", "curve")
);
CREATE INDEX "pool_block_height_idx_fa60b260"
    ON "pool" ("block_height");

-- dex::router::swap
CREATE TABLE "swap_call" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "tx_sender" text,
    "type_args" jsonb NOT NULL,
    "next_event_index" bigint NOT NULL,
    "success" boolean NOT NULL,
    "vm_status" text NOT NULL,
    "gas_used" numeric(20,0) NOT NULL,
    "tx_kind" text NOT NULL,
    "multisig_address" text,
    "amount_in" numeric(20,0) NOT NULL,
    "min_amount_out" numeric(20,0) NOT NULL,
    CONSTRAINT "swap_call_pkey_dc84a793" PRIMARY KEY ("block_height", "event_index")
);
CREATE INDEX "swap_call_tx_sender_idx_302da6d7"
    ON "swap_call" ("tx_sender", "block_height", "event_index");

-- dex::liquidity_pool::SwapEvent
CREATE TABLE "swap_event" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "tx_sender" text,
    "event_type" text NOT NULL,
    "pair_x" text NOT NULL,
    "pair_y" text NOT NULL,
    "curve" text NOT NULL,
    "x_in" numeric(20,0) NOT NULL,
    "x_out" numeric(20,0) NOT NULL,
    "y_in" numeric(20,0) NOT NULL,
    "y_out" numeric(20,0) NOT NULL,
    "timestamp" numeric(20,0) NOT NULL,
    "reserve_x" numeric(20,0) NOT NULL,
    "reserve_y" numeric(20,0) NOT NULL,
    "fee" numeric(20,0),
    CONSTRAINT "swap_event_pkey_4de2fc71" PRIMARY KEY ("block_height", "event_index")
);
CREATE INDEX "swap_event_block_time_idx_a8c77544"
    ON "swap_event" ("block_time", "block_height", "event_index");
CREATE INDEX "swap_event_pair_x_pair_y_curve_idx_fe9da3d3"
    ON "swap_event" ("pair_x", "pair_y", "curve", "block_height", "event_index");
CREATE INDEX "swap_event_tx_sender_idx_ce4a63dd"
    ON "swap_event" ("tx_sender", "block_height", "event_index");

-- TraderVolume
CREATE TABLE "trader_volume" (
    "trader" text COLLATE "C" NOT NULL,
    "coin" text COLLATE "C" NOT NULL,
    "volume" numeric(78,0) NOT NULL,
    "block_height" bigint NOT NULL,
    CONSTRAINT "trader_volume_pkey_6ec4131c" PRIMARY KEY ("trader", "coin")
);
CREATE INDEX "trader_volume_coin_volume_idx_421b2f3d"
    ON "trader_volume" ("coin", "volume", "trader");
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
