//! The pages of the manual: their blocks of code, headings and links.

use std::fs;
use std::path::PathBuf;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, TextMergeStream};

use crate::support::checkout;

pub struct Page {
    pub path: PathBuf,
    pub blocks: Vec<Block>,
    /// Those of its headings, as GitHub makes them.
    pub anchors: Vec<String>,
    pub links: Vec<String>,
}

/// A fenced block. The words after its language say how it is tested, and readers do not see them.
#[derive(Clone, Debug)]
pub struct Block {
    pub language: String,
    marks: Vec<String>,
    pub text: String,
}

impl Block {
    pub fn new(info: &str, text: String) -> Self {
        let mut words = info.split_whitespace().map(str::to_owned);
        Self { language: words.next().unwrap_or_default(), marks: words.collect(), text }
    }

    pub fn has(&self, mark: &str) -> bool {
        self.marks.iter().any(|own| own == mark)
    }

    /// The value of the mark `name=value`.
    pub fn value_of(&self, name: &str) -> Option<&str> {
        self.marks.iter().find_map(|mark| mark.strip_prefix(name)?.strip_prefix('='))
    }

    pub fn is_program(&self) -> bool {
        self.language == "rust" && self.text.contains("fn main(")
    }
}

impl Page {
    pub fn all() -> Vec<Self> {
        let docs = fs::read_dir(checkout().join("docs")).unwrap().map(|it| it.unwrap().path());
        let others = ["README.md", "CHANGELOG.md", "examples/dex/README.md"];
        let mut paths = Vec::from_iter(docs.chain(others.map(|path| checkout().join(path))));
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
        paths.sort();
        paths.into_iter().map(Self::read).collect()
    }

    /// As in `docs-rollups`. No two pages have the same.
    pub fn name(&self) -> String {
        let path = self.path.strip_prefix(checkout()).unwrap().with_extension("");
        path.display().to_string().to_lowercase().replace('/', "-")
    }

    fn read(path: PathBuf) -> Self {
        let source = fs::read_to_string(&path).unwrap();
        let mut page = Self { path, blocks: Vec::new(), anchors: Vec::new(), links: Vec::new() };
        let (mut info, mut text) = (String::new(), String::new());
        for event in TextMergeStream::new(Parser::new_ext(&source, Options::ENABLE_TABLES)) {
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(words))) => {
                    (info, text) = (words.into_string(), String::new());
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Text(part) | Event::Code(part) => text += &part,
                Event::End(TagEnd::CodeBlock) => page.blocks.push(Block::new(&info, text.clone())),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor_of(&text)),
                _ => {}
            }
        }
        page
    }
}

fn anchor_of(heading: &str) -> String {
    let words = heading.to_lowercase().replace(' ', "-");
    words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}
