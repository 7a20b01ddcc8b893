//! A program that emits what its instruction tells it to, by each carrier.
//!
//! It is a few dozen sBPF instructions, assembled here so that no Solana toolchain is needed. The first
//! byte of an instruction's data is an [`Order`], and the rest is the payload.

use base64::prelude::{BASE64_STANDARD, Engine};
use supra_indexer_testkit::solana::Event;

/// What `emit_cpi!` puts before an event. Its first byte is no order, so the inner call does nothing.
const CPI_TAG: [u8; 8] = [0xe4, 0x45, 0xa5, 0x2e, 0x51, 0xcb, 0x9a, 0x1d];
const DISCRIMINATOR_BYTES: i32 = 8;

/// A system call is known by the Murmur3 hash of its name.
const SOL_LOG: u32 = 0x2075_59bd;
const SOL_LOG_DATA: u32 = 0x7317_b434;
const SOL_INVOKE_SIGNED_C: u32 = 0xa22b_9c85;

/// These are more than the 10,000 bytes of logs that a transaction may have.
pub const FLOOD_LINES: usize = 60;
pub const FLOOD_LINE_BYTES: usize = 200;

/// What the program is to do.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// `emit!`.
    LogData,
    /// The discriminator and the fields as two words of one `Program data:` line.
    LogDataInTwoWords,
    /// `msg!` of the event in base64.
    Log,
    /// `emit_cpi!`.
    CallItself,
    /// An inner instruction to the program, which then does [`LogData`](Self::LogData).
    Nest,
    /// Logs until the node truncates.
    Flood,
    Fail,
}

impl Order {
    /// The data of the instruction.
    pub fn instruction(self, event: &Event) -> Vec<u8> {
        let payload = match self {
            Self::LogData | Self::LogDataInTwoWords => event.bytes().to_vec(),
            Self::Log => BASE64_STANDARD.encode(event.bytes()).into_bytes(),
            Self::CallItself => [&CPI_TAG, event.bytes()].concat(),
            Self::Nest => Self::LogData.instruction(event),
            Self::Flood => vec![b'.'; FLOOD_LINE_BYTES],
            Self::Fail => Vec::new(),
        };
        [vec![self as u8], payload].concat()
    }
}

type Register = u8;
type Instruction = [u8; 8];

const RESULT: Register = 0;
/// Arguments go in the registers 1 to 5. On entry, the second points at the instruction's data.
const DATA: Register = 2;
const PAYLOAD: Register = 6;
const LENGTH: Register = 7;
const ORDER: Register = 8;
const FRAME: Register = 10;

fn encode(opcode: u8, target: Register, source: Register, offset: i16, value: i32) -> Instruction {
    let [offset_low, offset_high] = offset.to_le_bytes();
    let [a, b, c, d] = value.to_le_bytes();
    [opcode, source << 4 | target, offset_low, offset_high, a, b, c, d]
}

fn set(target: Register, value: i32) -> Instruction {
    encode(0xb7, target, 0, 0, value)
}

fn copy(target: Register, source: Register) -> Instruction {
    encode(0xbf, target, source, 0, 0)
}

fn add(target: Register, value: i32) -> Instruction {
    encode(0x07, target, 0, 0, value)
}

fn add_register(target: Register, source: Register) -> Instruction {
    encode(0x0f, target, source, 0, 0)
}

fn load_byte(target: Register, address: Register) -> Instruction {
    encode(0x71, target, address, 0, 0)
}

fn load_word(target: Register, address: Register, offset: i16) -> Instruction {
    encode(0x79, target, address, offset, 0)
}

fn skip_unless(order: Order, instructions: usize) -> Instruction {
    encode(0x55, ORDER, 0, instructions.try_into().unwrap(), order as i32)
}

fn call(function: u32) -> Instruction {
    encode(0x85, 0, 0, 0, function.cast_signed())
}

fn exit() -> Instruction {
    encode(0x95, 0, 0, 0, 0)
}

/// Puts `words` side by side on the stack, and their address in the first argument.
fn pass_words(words: &[Register]) -> Vec<Instruction> {
    let start = -8 * i16::try_from(words.len()).unwrap();
    let store =
        |(word, position): (&Register, i16)| encode(0x7b, FRAME, *word, start + 8 * position, 0);
    words.iter().zip(0..).map(store).chain([copy(1, FRAME), add(1, start.into())]).collect()
}

fn code_of(order: Order) -> Vec<Instruction> {
    let log = vec![copy(1, PAYLOAD), copy(2, LENGTH), call(SOL_LOG)];
    match order {
        Order::LogData => {
            [pass_words(&[PAYLOAD, LENGTH]), vec![set(2, 1), call(SOL_LOG_DATA)]].concat()
        }
        Order::LogDataInTwoWords => [
            vec![set(3, DISCRIMINATOR_BYTES), copy(4, PAYLOAD), add(4, DISCRIMINATOR_BYTES)],
            vec![add(LENGTH, -DISCRIMINATOR_BYTES)],
            pass_words(&[PAYLOAD, 3, 4, LENGTH]),
            vec![set(2, 2), call(SOL_LOG_DATA)],
        ]
        .concat(),
        Order::Log => log,
        Order::CallItself | Order::Nest => [
            // The program's own address follows the data.
            vec![copy(3, PAYLOAD), add_register(3, LENGTH), set(4, 0)],
            // The address, a list of no accounts, and the data.
            pass_words(&[3, PAYLOAD, 4, PAYLOAD, LENGTH]),
            vec![copy(2, FRAME), set(3, 0), copy(4, FRAME), set(5, 0), call(SOL_INVOKE_SIGNED_C)],
        ]
        .concat(),
        Order::Flood => log.repeat(FLOOD_LINES),
        Order::Fail => vec![set(RESULT, 6_001)],
    }
}

fn code() -> Vec<u8> {
    use Order::*;

    let mut code = vec![
        load_byte(ORDER, DATA),
        // The length of the data comes just before it.
        load_word(LENGTH, DATA, -8),
        add(LENGTH, -1),
        copy(PAYLOAD, DATA),
        add(PAYLOAD, 1),
        set(RESULT, 0),
    ];
    for order in [LogData, LogDataInTwoWords, Log, CallItself, Nest, Flood, Fail] {
        let own = code_of(order);
        code.push(skip_unless(order, own.len() + 1));
        code.extend(own);
        code.push(exit());
    }
    code.push(exit());
    code.concat()
}

/// The program as a file of sBPF version 3, which needs only the ELF header and one segment.
pub fn elf() -> Vec<u8> {
    const HEADER_BYTES: u16 = 64;
    const SEGMENT_HEADER_BYTES: u16 = 56;
    const CODE_ADDRESS: u64 = 1 << 32;

    let code = code();
    let code_bytes = code.len() as u64;
    let header: [&[u8]; _] = [
        b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0", // 64 bits, little-endian
        &3_u16.to_le_bytes(),                     // a shared object
        &247_u16.to_le_bytes(),                   // for BPF
        &1_u32.to_le_bytes(),                     // the version of ELF
        &CODE_ADDRESS.to_le_bytes(),              // the entry point
        &u64::from(HEADER_BYTES).to_le_bytes(),   // where the segment's header is
        &0_u64.to_le_bytes(),                     // no sections
        &3_u32.to_le_bytes(),                     // the version of sBPF
        &HEADER_BYTES.to_le_bytes(),
        &SEGMENT_HEADER_BYTES.to_le_bytes(),
        &1_u16.to_le_bytes(), // one segment
        &[0; 6],              // no sections
    ];
    let segment: [&[u8]; _] = [
        &1_u32.to_le_bytes(), // to be loaded
        &1_u32.to_le_bytes(), // and executed
        &u64::from(HEADER_BYTES + SEGMENT_HEADER_BYTES).to_le_bytes(),
        &CODE_ADDRESS.to_le_bytes(),
        &CODE_ADDRESS.to_le_bytes(),
        &code_bytes.to_le_bytes(),
        &code_bytes.to_le_bytes(),
        &8_u64.to_le_bytes(), // its alignment
    ];
    [header.concat(), segment.concat(), code].concat()
}
