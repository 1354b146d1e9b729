//! A program as text with holes, which is all the structure that printing and reducing need.

use std::fmt::{self, Display, Formatter};

use super::types::Type;

/// What the reducer may do to a node without making the program's answer undefined.
#[derive(Clone, PartialEq)]
pub(super) enum Role {
    Fixed,
    /// A statement or a declaration: it may go, or give way to one of its blocks.
    Optional,
    /// Its children, one after another.
    Block,
    /// Any other value of the type would do.
    Value(Type),
}

/// A piece of WGSL.
#[derive(Clone)]
pub struct Node {
    pub(super) role: Role,
    /// `$0` to `$9` stand for the children.
    template: String,
    pub(super) children: Vec<Node>,
}

impl Node {
    pub(super) fn new(role: Role, template: impl Into<String>, children: Vec<Self>) -> Self {
        Self {
            role,
            template: template.into(),
            children,
        }
    }

    pub(super) fn fixed(template: impl Into<String>, children: Vec<Self>) -> Self {
        Self::new(Role::Fixed, template, children)
    }

    pub(super) fn optional(template: impl Into<String>, children: Vec<Self>) -> Self {
        Self::new(Role::Optional, template.into() + "\n", children)
    }

    pub(super) fn block(children: Vec<Self>) -> Self {
        Self::new(Role::Block, "", children)
    }
}

impl Display for Node {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.role == Role::Block {
            return self.children.iter().try_for_each(|child| child.fmt(f));
        }
        let mut pieces = self.template.split('$');
        f.write_str(pieces.next().unwrap_or_default())?;
        for piece in pieces {
            self.children[usize::from(piece.as_bytes()[0] - b'0')].fmt(f)?;
            f.write_str(&piece[1..])?;
        }
        Ok(())
    }
}
