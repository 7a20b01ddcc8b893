-- supra-indexer stamp: b35c4d3aa0cb7c03

-- 0xde::router::Hop
CREATE TABLE "timed_hop" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "n" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- 0xde::router::Quote
CREATE TABLE "timed_quote" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "n" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- 0xde::router::Hop
CREATE TABLE "traced_hop" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "tx_sender" text,
    "tx_function" text,
    "n" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;
