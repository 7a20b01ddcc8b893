//! The user's lock, and the files that a build must watch.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{env, fmt, fs};

use proc_macro2::TokenStream;
use quote::quote;
use supra_indexer_model::lock::{self, Lock, LockError};

pub(crate) struct Project {
    pub root: PathBuf,
    pub lock: Rc<Lock>,
}

/// Why a macro has no lock to check against.
pub(crate) enum ProjectError {
    NoLock,
    BadLock(LockError),
}

impl fmt::Display for ProjectError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoLock => write!(
                f,
                "this crate has no {} and no migrations yet\n\
                 help: run `supra-indexer migrate generate init`",
                lock::FILE_NAME
            ),
            Self::BadLock(error) => error.fmt(f),
        }
    }
}

impl Project {
    /// Reads the nearest lock above the file that calls the macro.
    pub fn find() -> Result<Self, ProjectError> {
        let file = proc_macro::Span::call_site()
            .local_file()
            .and_then(|file| std::path::absolute(file).ok());
        // An IDE may not say which file it is expanding, and a module may lie outside its package.
        let package = env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
        let root = file.into_iter().chain(package).find_map(|start| lock::find_root(&start));
        let root = root.ok_or(ProjectError::NoLock)?;
        let lock = read_lock(&root).map_err(ProjectError::BadLock)?;
        Ok(Self { root, lock })
    }

    /// An item that makes Cargo build again when the file at `path` changes.
    pub fn watch(&self, path: impl AsRef<Path>) -> TokenStream {
        let path = self.root.join(path).display().to_string();
        quote!(
            const _: &[::core::primitive::u8] = ::core::include_bytes!(#path);
        )
    }
}

/// Every derive of a crate reads the same lock, so its text is parsed only when it has changed.
fn read_lock(root: &Path) -> Result<Rc<Lock>, LockError> {
    thread_local!(static LAST: RefCell<Option<(String, Rc<Lock>)>> = const { RefCell::new(None) });
    let text = fs::read_to_string(root.join(lock::FILE_NAME)).map_err(LockError::Unreadable)?;
    let lock = match LAST.take() {
        Some((last, lock)) if last == text => lock,
        _ => Rc::new(Lock::parse(&text)?),
    };
    LAST.set(Some((text, Rc::clone(&lock))));
    Ok(lock)
}
