-- supra-indexer stamp: b35c4d3aa0cb7c03

-- 0xde::router::Hop
CREATE TABLE "timed_hop" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "n" numeric(20,0) NOT NULL,
    CONSTRAINT "timed_hop_pkey_563af220" PRIMARY KEY ("block_height", "event_index")
);

-- 0xde::router::Quote
CREATE TABLE "timed_quote" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "n" numeric(20,0) NOT NULL,
    CONSTRAINT "timed_quote_pkey_9451147f" PRIMARY KEY ("block_height", "event_index")
);

-- 0xde::router::Hop
CREATE TABLE "traced_hop" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "tx_sender" text,
    "tx_function" text,
    "n" numeric(20,0) NOT NULL,
    CONSTRAINT "traced_hop_pkey_75a40cae" PRIMARY KEY ("block_height", "event_index")
);
