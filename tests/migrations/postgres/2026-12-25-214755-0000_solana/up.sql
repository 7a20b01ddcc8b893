-- supra-indexer stamp: 25dc19b72457eac2

-- TestMarket111111111111111111111111111111111::Funding
CREATE TABLE "funding" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone,
    "tx_sender" text NOT NULL,
    "rate" numeric(39,0) NOT NULL,
    "price" double precision NOT NULL,
    "bins" jsonb NOT NULL,
    "memo" text,
    "tip" smallint,
    CONSTRAINT "funding_pkey_5608d3c2" PRIMARY KEY ("block_height", "event_index")
);

-- JUP6LkbZbjS1jKKwapdHNy74zcZ3tLUZoi5QNyVTaV4::FeeEvent
CREATE TABLE "jupiter_fee" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone,
    "tx_sender" text NOT NULL,
    "account" text NOT NULL,
    "mint" text NOT NULL,
    "amount" numeric(20,0) NOT NULL,
    CONSTRAINT "jupiter_fee_pkey_a6616b79" PRIMARY KEY ("block_height", "event_index")
);

-- JUP6LkbZbjS1jKKwapdHNy74zcZ3tLUZoi5QNyVTaV4::SwapEvent
CREATE TABLE "jupiter_swap" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone,
    "tx_sender" text NOT NULL,
    "amm" text NOT NULL,
    "input_mint" text NOT NULL,
    "input_amount" numeric(20,0) NOT NULL,
    "output_mint" text NOT NULL,
    "output_amount" numeric(20,0) NOT NULL,
    CONSTRAINT "jupiter_swap_pkey_06f7f78c" PRIMARY KEY ("block_height", "event_index")
);

-- 6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P::CreateEvent
CREATE TABLE "pump_create" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone,
    "tx_sender" text NOT NULL,
    "name" text NOT NULL,
    "symbol" text NOT NULL,
    CONSTRAINT "pump_create_pkey_8c8d1588" PRIMARY KEY ("block_height", "event_index")
);

-- 6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P::TradeEvent
CREATE TABLE "pump_trade" (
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
    "virtual_sol_reserves" numeric(20,0) NOT NULL,
    "virtual_token_reserves" numeric(20,0) NOT NULL,
    "real_sol_reserves" numeric(20,0) NOT NULL,
    "real_token_reserves" numeric(20,0) NOT NULL,
    "fee_recipient" text,
    CONSTRAINT "pump_trade_pkey_b486792a" PRIMARY KEY ("block_height", "event_index")
);

-- CAMMCzo5YL8w4VFF8KVHrK22GGUsp5VTaW7grrKgrWqK::SwapEvent
CREATE TABLE "raydium_swap" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone,
    "tx_sender" text NOT NULL,
    "pool_state" text NOT NULL,
    "sender" text NOT NULL,
    "token_account_0" text NOT NULL,
    "token_account_1" text NOT NULL,
    "amount_0" numeric(20,0) NOT NULL,
    "transfer_fee_0" numeric(20,0) NOT NULL,
    "amount_1" numeric(20,0) NOT NULL,
    "transfer_fee_1" numeric(20,0) NOT NULL,
    "zero_for_one" boolean NOT NULL,
    "sqrt_price_x64" numeric(39,0) NOT NULL,
    "liquidity" numeric(39,0) NOT NULL,
    "tick" integer NOT NULL,
    CONSTRAINT "raydium_swap_pkey_d854e9b4" PRIMARY KEY ("block_height", "event_index")
);

-- TestMarket111111111111111111111111111111111::TradeEvent
CREATE TABLE "trade" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone,
    "tx_sender" text NOT NULL,
    "mint" text NOT NULL,
    "trader" text NOT NULL,
    "sequence" numeric(20,0) NOT NULL,
    CONSTRAINT "trade_pkey_c4e2f4d9" PRIMARY KEY ("block_height", "event_index")
);
