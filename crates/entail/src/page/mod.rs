//! Renders a tree as a self-contained HTML page, independently of what the tree represents.

use serde::Serialize;

/// A tree whose nodes may be shared, and may form cycles. Nodes are identified by their index.
///
/// In the summary and in all notes, text between backticks is shown as code.
#[derive(Serialize)]
pub(crate) struct Page {
    pub(crate) title: String,
    pub(crate) summary: String,
    pub(crate) status: NodeStatus,
    pub(crate) notes: Vec<String>,
    pub(crate) roots: Vec<usize>,
    /// The roots of the bottom-up view. If empty, the view starts at each node that has no
    /// children.
    pub(crate) leaves: Vec<usize>,
    pub(crate) nodes: Vec<Node>,
}

#[derive(Serialize)]
pub(crate) struct Node {
    pub(crate) label: String,
    /// Shown on hover, and searched.
    pub(crate) detail: String,
    pub(crate) note: String,
    pub(crate) status: NodeStatus,
    pub(crate) children: Vec<Edge>,
}

#[derive(Serialize)]
pub(crate) struct Edge {
    pub(crate) node: usize,
    pub(crate) note: String,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum NodeStatus {
    Holds,
    Fails,
    Undecided,
}

impl Page {
    pub(crate) fn to_html(&self) -> String {
        // Escaping `<` keeps the data from closing its `<script>` element. The page's script only
        // inserts it as text nodes.
        let data = serde_json::json!(self).to_string().replace('<', "\\u003c");
        let (style, script) = (include_str!("page.css"), include_str!("page.js"));
        format!(include_str!("page.html"), style = style, data = data, script = script)
    }
}

impl Edge {
    pub(crate) fn to(node: usize) -> Self {
        Self { node, note: String::new() }
    }
}
