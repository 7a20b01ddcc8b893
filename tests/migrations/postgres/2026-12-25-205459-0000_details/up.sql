-- supra-indexer stamp: f1ca7eaf221fb66b

-- vault::fees::Paid<_, 0x1::supra_coin::SupraCoin>
CREATE TABLE "any_fee" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "type_args" jsonb NOT NULL,
    "amount" numeric(20,0) NOT NULL,
    CONSTRAINT "any_fee_pkey_a3cf8b1e" PRIMARY KEY ("block_height", "event_index")
);

-- 0x1::coin::CoinDeposit
CREATE TABLE "timed_deposit" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "tx_sender" text,
    "amount" numeric(20,0) NOT NULL,
    CONSTRAINT "timed_deposit_pkey_7d4d54cd" PRIMARY KEY ("block_height", "event_index")
);
CREATE INDEX "timed_deposit_block_time_idx_fd12e6e0"
    ON "timed_deposit" ("block_time", "block_height", "event_index");

-- vault::fees::Paid<vault::coins::Usd, 0x1::supra_coin::SupraCoin>
CREATE TABLE "usd_fee" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "tx_sender" text,
    "amount" numeric(20,0) NOT NULL,
    CONSTRAINT "usd_fee_pkey_ffe66668" PRIMARY KEY ("block_height", "event_index")
);
