//! Shrinks a program while it still fails.

use super::tree::{Node, Role};

/// The smallest program that single changes lead to from `tree`, of those whose text `fails`.
pub fn reduce(mut tree: Node, mut fails: impl FnMut(&str) -> bool) -> Node {
    while shrink_below(&mut tree, &mut Vec::new(), &mut fails) {}
    tree
}

fn at<'a>(tree: &'a mut Node, path: &[usize]) -> &'a mut Node {
    (path.iter()).fold(tree, |node, &index| &mut node.children[index])
}

/// Returns whether anything changed. Later parts go first, since they use the earlier ones.
fn shrink_below(
    tree: &mut Node,
    path: &mut Vec<usize>,
    fails: &mut impl FnMut(&str) -> bool,
) -> bool {
    let mut has_changed = false;
    let length = at(tree, path).to_string().len();
    for candidate in simpler(at(tree, path)) {
        if candidate.to_string().len() >= length {
            continue;
        }
        let original = std::mem::replace(at(tree, path), candidate);
        has_changed = fails(&tree.to_string());
        if has_changed {
            break;
        }
        *at(tree, path) = original;
    }
    for index in (0..at(tree, path).children.len()).rev() {
        path.push(index);
        has_changed |= shrink_below(tree, path, fails);
        path.pop();
    }
    has_changed
}

fn simpler(node: &Node) -> Vec<Node> {
    let children = node.children.iter();
    let (least, like) = match &node.role {
        Role::Fixed | Role::Block => return Vec::new(),
        Role::Optional => (String::new(), &Role::Block),
        Role::Value(ty) if ty.scalars() == 1 => (format!("{ty}(1)"), &node.role),
        Role::Value(ty) => (format!("{ty}()"), &node.role),
    };
    let mut candidates = vec![Node::fixed(least, Vec::new())];
    candidates.extend(children.filter(|child| child.role == *like).cloned());
    candidates
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::programs::generate;

    #[test]
    fn only_what_a_failure_needs_is_left() {
        let fails = |text: &str| {
            text.contains("atomicExchange")
                && hotshade::direct::parse(&hotshade::Shader::wgsl(text)).is_ok()
        };
        let mut programs = (0..).map(|seed| generate(seed).tree);
        let program = programs.find(|tree| fails(&tree.to_string())).unwrap();
        let reduced = reduce(program.clone(), fails).to_string();
        assert!(fails(&reduced));
        assert!(reduced.len() < program.to_string().len() / 4, "{reduced}");
    }
}
