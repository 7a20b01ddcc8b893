-- supra-indexer stamp: f1ca7eaf221fb66b

-- vault::fees::Paid<_, 0x1::supra_coin::SupraCoin>
CREATE TABLE "any_fee" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "type_args" text NOT NULL,
    "amount" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- 0x1::coin::CoinDeposit
CREATE TABLE "timed_deposit" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "tx_sender" text,
    "amount" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;
CREATE INDEX "timed_deposit_block_time_idx_fd12e6e0"
    ON "timed_deposit" ("block_time");

-- vault::fees::Paid<vault::coins::Usd, 0x1::supra_coin::SupraCoin>
CREATE TABLE "usd_fee" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "tx_sender" text,
    "amount" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;
