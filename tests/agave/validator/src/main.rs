//! Agave's own test validator, on loopback, with one program. It runs until it is killed.
//!
//! Arguments: a folder that holds `emitter.so`, the RPC port, and the program's address. The WebSocket
//! is on the next port. Once it is up, it prints the key pair of an account that can pay fees.

use std::env;
use std::error::Error;
use std::net::Ipv4Addr;

use solana_rpc::rpc::JsonRpcConfig;
use solana_test_validator::TestValidatorGenesis;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [folder, port, program] = &arguments[..] else {
        return Err("give a folder, a port and the address of the program".into());
    };
    // The validator looks for programs in the working folder.
    env::set_current_dir(folder)?;

    let mut rpc = JsonRpcConfig::default_for_test();
    rpc.enable_rpc_transaction_history = true;
    rpc.enable_extended_tx_metadata_storage = true;

    let mut genesis = TestValidatorGenesis::default();
    genesis.bind_ip_addr(Ipv4Addr::LOCALHOST.into());
    genesis.rpc_port(port.parse()?);
    genesis.rpc_config(rpc);
    genesis.ledger_path("ledger");
    genesis.add_program("emitter", program.parse()?);

    let (validator, payer) = genesis.start();
    println!("payer {}", payer.to_base58_string());
    validator.join();
    Ok(())
}
