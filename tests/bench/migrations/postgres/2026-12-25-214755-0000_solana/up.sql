-- TestMarket111111111111111111111111111111111::TradeEvent
CREATE TABLE "trades" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone,
    "tx_sender" text NOT NULL,
    "mint" text NOT NULL,
    "trader" text NOT NULL,
    "timestamp" numeric(20,0) NOT NULL,
    "sol_amount" numeric(20,0) NOT NULL,
    "token_amount" numeric(20,0) NOT NULL,
    "is_buy" boolean NOT NULL,
    CONSTRAINT "trades_pkey_8da5bcde" PRIMARY KEY ("block_height", "event_index")
);
