-- supra-indexer stamp: 505f96292f59a600

-- 0xde::liquidity_pool::SwapEvent
CREATE TABLE "detailed_swaps" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "tx_sender" text,
    "curve" text NOT NULL,
    "pair_x" text NOT NULL,
    "pair_y" text NOT NULL,
    "reserve_x" numeric(20,0) NOT NULL,
    "reserve_y" numeric(20,0) NOT NULL,
    "timestamp" numeric(20,0) NOT NULL,
    "x_in" numeric(20,0) NOT NULL,
    "x_out" numeric(20,0) NOT NULL,
    "y_in" numeric(20,0) NOT NULL,
    "y_out" numeric(20,0) NOT NULL,
    CONSTRAINT "detailed_swaps_pkey_bbf4cece" PRIMARY KEY ("block_height", "event_index")
);

-- 0xde::liquidity_pool::SwapEvent
CREATE TABLE "indexed_swaps" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "curve" text NOT NULL,
    "pair_x" text NOT NULL,
    "pair_y" text NOT NULL,
    "reserve_x" numeric(20,0) NOT NULL,
    "reserve_y" numeric(20,0) NOT NULL,
    "timestamp" numeric(20,0) NOT NULL,
    "x_in" numeric(20,0) NOT NULL,
    "x_out" numeric(20,0) NOT NULL,
    "y_in" numeric(20,0) NOT NULL,
    "y_out" numeric(20,0) NOT NULL,
    CONSTRAINT "indexed_swaps_pkey_82c66121" PRIMARY KEY ("block_height", "event_index")
);
CREATE INDEX "indexed_swaps_pair_x_pair_y_idx_1e9f7784"
    ON "indexed_swaps" ("pair_x", "pair_y", "block_height", "event_index");
CREATE INDEX "indexed_swaps_reserve_x_idx_3cc4e906"
    ON "indexed_swaps" ("reserve_x", "block_height", "event_index");
CREATE INDEX "indexed_swaps_x_in_idx_5b611189"
    ON "indexed_swaps" ("x_in", "block_height", "event_index");

-- 6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P::TradeEvent
CREATE TABLE "pump_trades" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone,
    "tx_sender" text NOT NULL,
    "mint" text NOT NULL,
    "sol_amount" numeric(20,0) NOT NULL,
    "token_amount" numeric(20,0) NOT NULL,
    "is_buy" boolean NOT NULL,
    "user" text NOT NULL,
    "timestamp" bigint NOT NULL,
    CONSTRAINT "pump_trades_pkey_c080323b" PRIMARY KEY ("block_height", "event_index")
);

-- 0xde::liquidity_pool::SwapEvent
CREATE TABLE "timed_swaps" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "curve" text NOT NULL,
    "pair_x" text NOT NULL,
    "pair_y" text NOT NULL,
    "reserve_x" numeric(20,0) NOT NULL,
    "reserve_y" numeric(20,0) NOT NULL,
    "timestamp" numeric(20,0) NOT NULL,
    "x_in" numeric(20,0) NOT NULL,
    "x_out" numeric(20,0) NOT NULL,
    "y_in" numeric(20,0) NOT NULL,
    "y_out" numeric(20,0) NOT NULL,
    CONSTRAINT "timed_swaps_pkey_7c42791f" PRIMARY KEY ("block_height", "event_index")
);
