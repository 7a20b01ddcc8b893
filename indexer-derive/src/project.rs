//! The user's lock, and the files that a build must watch.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{env, fs};

use proc_macro2::{Span, TokenStream};
use quote::quote;
use supra_indexer_model::lock::{self, Lock, LockError};
use supra_indexer_model::syntax::Errors;

pub(crate) struct Project {
    pub root: PathBuf,
    pub lock: Rc<Lock>,
}

impl Project {
    /// Reads the nearest lock above the calling file, or reports at `span` why not.
    pub fn find(span: Span, errors: &mut Errors) -> Option<Self> {
        let file = proc_macro::Span::call_site()
            .local_file()
            .and_then(|file| std::path::absolute(file).ok());
        // An IDE may not say which file it is expanding, and a module may lie outside its package.
        let package = env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
        let Some(root) = file.into_iter().chain(package).find_map(|start| lock::find_root(&start))
        else {
            let help = "run `supra-indexer migrate generate init`";
            errors.add(
                span,
                format!(
                    "this crate has no {} and no migrations yet\nhelp: {help}",
                    lock::FILE_NAME
                ),
            );
            return None;
        };
        let lock = read_lock(&root).map_err(|error| errors.add(span, error)).ok()?;
        Some(Self { root, lock })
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
