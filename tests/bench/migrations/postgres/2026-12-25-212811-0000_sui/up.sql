-- 0xde::order_info::OrderFilled
CREATE TABLE "fills" (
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
    CONSTRAINT "fills_pkey_18275301" PRIMARY KEY ("block_height", "event_index")
);
