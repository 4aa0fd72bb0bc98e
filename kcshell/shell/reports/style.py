"""The style sheet of the report, for screens and for print."""

STYLE = """
:root { --text: #1f2933; --soft: #55626f; --rule: #d5dbe1; --wash: #f5f7fa; --ink: #55626f; --tint: #f5f7fa }
.holds { --ink: #0b6b42; --tint: #ecf7f1 }
.fails { --ink: #b3261e; --tint: #fdf0ef }
.unknown, .error { --ink: #855400; --tint: #fff6e0 }
body { font: 16px/1.55 system-ui, sans-serif; color: var(--text); background: white; max-width: 54rem;
  margin: 2.5rem auto; padding: 0 1rem; overflow-wrap: break-word; print-color-adjust: exact }
h1 { font-size: 2rem; line-height: 1.2; margin: 0 }
h2 { margin: 2.6rem 0 .8rem; padding-bottom: .2rem; border-bottom: 2px solid var(--text) }
h3 { margin: 1.8rem 0 .4rem; font-size: 1.2rem }
h4 { margin: 1.2rem 0 .3rem }
h1, h2, h3, h4, summary, .statement { break-after: avoid }
a { color: #1a56a0 }
code, pre { font: .82rem/1.5 ui-monospace, monospace; overflow-wrap: anywhere }
pre { background: var(--wash); padding: .6rem .8rem; white-space: pre-wrap }
header > p, .aside, dt, summary { color: var(--soft) }
header > p { margin-top: .3rem }
.aside, summary { font-size: .88rem }
summary { cursor: pointer }
nav ul { margin: 0; padding-left: 1.2rem }
nav li li { font-size: .92rem }
#result { border: 2px solid var(--ink); background: var(--tint); padding: .7rem 1rem; margin: 1.2rem 0 }
#result > strong { color: var(--ink); font-size: 1.25rem }
#result p, #result ul { margin: .3rem 0 0 }
b, .mark { font: 700 .72rem/1.6 system-ui, sans-serif; text-transform: uppercase; letter-spacing: .04em;
  white-space: nowrap; border: 1px solid var(--ink); border-radius: 3px; padding: 0 .4rem; color: var(--ink);
  vertical-align: .1em }
b { background: var(--ink); color: white }
article { border-left: 3px solid var(--rule); padding: 0 0 0 .8rem; margin: .9rem 0; font-size: .94rem }
article[class] { border-color: var(--ink) }
article:target { outline: 2px solid #9cc0ee; outline-offset: 4px }
article h3 { margin: 1.4rem 0 .3rem; font-size: 1.05rem }
.statement { background: var(--wash); padding: .15rem .5rem; margin-bottom: .25rem }
dl { display: grid; grid-template-columns: 7.5rem minmax(0, 1fr); gap: .2rem .8rem; margin: .3rem 0 }
dd { margin: 0 }
div[style*="pre-wrap"] { padding-left: 1.6rem; text-indent: -1.6rem }
.table { overflow-x: auto; margin: .4rem 0 }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: .12rem .6rem; border-bottom: 1px solid var(--rule) }
th { border-bottom-color: var(--soft); vertical-align: bottom }
td[style*="right"] { white-space: pre }
figure { margin: .5rem 0 }
img { max-width: 100% }
tr, figure, #result, #files, article:not(:has(tr:nth-child(12), details)),
 #findings article, #models article { break-inside: avoid }
@media (max-width: 36rem) {
  body { margin-top: 1rem }
  h1 { font-size: 1.5rem }
  dl { display: block }
  dt { font-size: .82rem; margin-top: .4rem }
}
@page { margin: 18mm 16mm;
  @bottom-right { content: counter(page) " of " counter(pages); font: 9pt sans-serif } }
@media print {
  :root { font-size: 10.5pt }
  body { font-size: 1rem; margin: 0; padding: 0; max-width: none }
  a { color: inherit; text-decoration: none }
  details::details-content { content-visibility: visible }
  summary { display: none }
  .table { overflow: visible }
  table { font-size: .82rem }
  .table:has(th:nth-child(7)) :is(th, td) { font-size: .7rem; padding: .2rem .3rem; white-space: normal }
  .table:has(th:nth-child(11)) :is(th, td) { overflow-wrap: anywhere }
  img { max-height: 20cm }
}
"""
