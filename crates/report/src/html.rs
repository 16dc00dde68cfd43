//! The pieces of a page that works offline.

use autoassoc_api::{Cell, Table};

use crate::markup::grid;

pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;").replace('\'', "&#39;")
}

/// A whole page. Its policy forbids any request, so that nothing in it can reach the network.
pub fn document(title: &str, body: &str) -> String {
    let (title, style, script) = (escape(title), include_str!("page.css"), include_str!("page.js"));
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<h1>{title}</h1>
{body}
<script>{script}</script>
</body>
</html>
"#
    )
}

pub fn paragraph(class: &str, text: &str) -> String {
    format!("<p class=\"{class}\">{}</p>\n", escape(text))
}

/// A figure. As an image, its SVG can run nothing and shares no ids with the others. `links` is markup.
pub fn figure(svg: &str, caption: &str, links: &str) -> String {
    let address =
        svg.replace('%', "%25").replace('#', "%23").replace('\n', "%0A").replace('&', "&amp;").replace('\'', "%27");
    let caption = escape(caption);
    format!(
        "<figure><img alt=\"{caption}\" src='data:image/svg+xml;charset=utf-8,{address}'><figcaption>{caption} {links}</figcaption></figure>\n"
    )
}

/// At most `most` rows, which sort at a click on a heading; with more than a few, they filter too.
pub fn table(id: &str, table: &Table, most: usize) -> String {
    const FEW: usize = 8;
    let (lines, numeric) = grid(table, most, escape);
    let class = |column: usize| if numeric[column] { " class=n" } else { "" };
    let heading: String = lines[0]
        .iter()
        .enumerate()
        .map(|(column, name)| format!("<th{}><button>{name}</button></th>", class(column)))
        .collect();
    let line = |(row, texts): (usize, &Vec<String>)| {
        let cell = |(column, (_, cell)): (usize, (&str, Cell))| match cell {
            // The digits that are not shown still decide the order.
            Cell::Float(value) => format!("<td class=n data-v={value:e}>{}</td>", texts[column]),
            Cell::Bool(false) if lines[0][column] == "passed" => "<td class=bad>false</td>".to_owned(),
            _ => format!("<td{}>{}</td>", class(column), texts[column]),
        };
        format!("<tr>{}</tr>\n", table.row(row).enumerate().map(cell).collect::<String>())
    };
    let body: String = lines[1..].iter().enumerate().map(line).collect();
    let filter = format!(
        "<input type=search placeholder=\"Filter rows\" aria-label=\"Filter rows\" data-table=\"{id}\"> <output id=\"{id}-count\"></output>\n"
    );
    let rest = format!("The first {most} of {} rows are shown; the CSV beside this page has all.", table.height());
    let (filter, rest) = (
        if table.height() > FEW { filter } else { String::new() },
        if table.height() > most { paragraph("note", &rest) } else { String::new() },
    );
    format!(
        "{filter}<div class=scroll><table id=\"{id}\"><thead><tr>{heading}</tr></thead><tbody>\n{body}</tbody></table></div>\n{rest}"
    )
}
