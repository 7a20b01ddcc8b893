//! Agave's validator as a child process, and the sending of transactions to it.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::thread;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde_json::{Value, json};
use supra_indexer_testkit::solana::samples::PROGRAM;
use tempfile::TempDir;

use super::program;
use crate::support::{Process, wait_until};

/// Nothing else listens in the network that `tests/agave/run` makes.
const PORT: u16 = 8_899;
/// `getSignatureStatuses` takes no more at once.
const MAX_STATUSES: usize = 256;

pub struct Validator {
    pub url: String,
    payer: Ed25519KeyPair,
    _process: Process,
    _folder: TempDir,
}

/// The whole reply to a JSON-RPC call.
pub fn call(url: &str, method: &str, params: &Value) -> Value {
    let body = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string();
    let head = format!(
        "POST / HTTP/1.0\r\ncontent-type: application/json\r\ncontent-length: {}",
        body.len()
    );
    let mut socket = TcpStream::connect(url.trim_start_matches("http://")).unwrap();
    socket.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
    let mut reply = String::new();
    socket.read_to_string(&mut reply).unwrap();
    serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap()
}

impl Validator {
    pub fn start() -> Self {
        let binary =
            std::env::var("AGAVE_VALIDATOR").expect("`tests/agave/run` sets AGAVE_VALIDATOR");
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("emitter.so"), program::elf()).unwrap();
        let process = Process::start(
            Command::new(binary).arg(folder.path()).args([&PORT.to_string(), PROGRAM]),
        );
        process.wait_for_line("payer ");
        let output = process.output();
        let key_pair = output.split_once("payer ").unwrap().1.split_whitespace().next().unwrap();
        let payer = Ed25519KeyPair::from_seed_unchecked(&from_base58(key_pair)[..32]).unwrap();
        Self { url: format!("http://127.0.0.1:{PORT}"), payer, _process: process, _folder: folder }
    }

    #[track_caller]
    pub fn result(&self, method: &str, params: &Value) -> Value {
        let mut reply = call(&self.url, method, params);
        assert_eq!(reply["error"], Value::Null, "{method}");
        reply["result"].take()
    }

    /// Sends a transaction of these instructions to the program, and returns its signature.
    pub fn send(&self, instructions: &[Vec<u8>]) -> String {
        let latest = self.result("getLatestBlockhash", &json!([{ "commitment": "confirmed" }]));
        // One account signs. The other, which is the program, is only read.
        let mut message = vec![1, 0, 1, 2];
        message.extend(self.payer.public_key().as_ref());
        message.extend(from_base58(PROGRAM));
        message.extend(from_base58(latest["value"]["blockhash"].as_str().unwrap()));
        message.extend(length_prefix(instructions.len()));
        for data in instructions {
            // The program is also the instruction's one account, or it could not call itself.
            message.extend([1, 1, 1]);
            message.extend(length_prefix(data.len()));
            message.extend(data);
        }
        let signature = self.payer.sign(&message);
        let transaction = BASE64_STANDARD.encode([&[1], signature.as_ref(), &message].concat());
        let options = json!({ "encoding": "base64", "skipPreflight": true, "preflightCommitment": "confirmed" });
        self.result("sendTransaction", &json!([transaction, options])).as_str().unwrap().to_owned()
    }

    pub fn wait_until_final(&self, signatures: &[String]) {
        for some in signatures.chunks(MAX_STATUSES) {
            wait_until("the transactions are final", || {
                thread::sleep(Duration::from_millis(300));
                let params = json!([some, { "searchTransactionHistory": true }]);
                let statuses = self.result("getSignatureStatuses", &params);
                statuses["value"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .all(|own| own["confirmationStatus"] == "finalized")
            });
        }
    }
}

fn from_base58(text: &str) -> Vec<u8> {
    bs58::decode(text).into_vec().unwrap()
}

/// Seven bits to a byte, the lowest first.
fn length_prefix(length: usize) -> Vec<u8> {
    let (low, high) = ((length % 128) as u8, u8::try_from(length / 128).unwrap());
    if high == 0 { vec![low] } else { vec![low | 0x80, high] }
}
