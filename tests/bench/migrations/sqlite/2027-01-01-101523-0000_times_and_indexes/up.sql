-- supra-indexer stamp: 505f96292f59a600

-- 0xde::liquidity_pool::SwapEvent
CREATE TABLE "detailed_swaps" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "tx_sender" text,
    "curve" text NOT NULL,
    "pair_x" text NOT NULL,
    "pair_y" text NOT NULL,
    "reserve_x" NOT NULL,
    "reserve_y" NOT NULL,
    "timestamp" NOT NULL,
    "x_in" NOT NULL,
    "x_out" NOT NULL,
    "y_in" NOT NULL,
    "y_out" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- 0xde::liquidity_pool::SwapEvent
CREATE TABLE "indexed_swaps" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "curve" text NOT NULL,
    "pair_x" text NOT NULL,
    "pair_y" text NOT NULL,
    "reserve_x" NOT NULL,
    "reserve_y" NOT NULL,
    "timestamp" NOT NULL,
    "x_in" NOT NULL,
    "x_out" NOT NULL,
    "y_in" NOT NULL,
    "y_out" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;
CREATE INDEX "indexed_swaps_pair_x_pair_y_idx_1e9f7784"
    ON "indexed_swaps" ("pair_x", "pair_y");
CREATE INDEX "indexed_swaps_reserve_x_idx_3cc4e906"
    ON "indexed_swaps" ("reserve_x");
CREATE INDEX "indexed_swaps_x_in_idx_5b611189"
    ON "indexed_swaps" ("x_in");

-- 6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P::TradeEvent
CREATE TABLE "pump_trades" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text,
    "tx_sender" text NOT NULL,
    "mint" text NOT NULL,
    "sol_amount" NOT NULL,
    "token_amount" NOT NULL,
    "is_buy" integer NOT NULL,
    "user" text NOT NULL,
    "timestamp" bigint NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- 0xde::liquidity_pool::SwapEvent
CREATE TABLE "timed_swaps" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "curve" text NOT NULL,
    "pair_x" text NOT NULL,
    "pair_y" text NOT NULL,
    "reserve_x" NOT NULL,
    "reserve_y" NOT NULL,
    "timestamp" NOT NULL,
    "x_in" NOT NULL,
    "x_out" NOT NULL,
    "y_in" NOT NULL,
    "y_out" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;
