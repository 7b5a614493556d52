#pragma once

#include <string_view>

namespace lichen::detail::report {

/// Plots carry their own styles, since each is also a file.
inline constexpr std::string_view page_style = R"(
html { print-color-adjust: exact; -webkit-print-color-adjust: exact; -webkit-text-size-adjust: 100%; }
body { font: 16px/1.5 system-ui, "Segoe UI", Helvetica, Arial, sans-serif; color: #1d2521; background: #fff;
       max-width: 800px; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; counter-reset: figure; }
h1 { font-size: 1.7rem; line-height: 1.2; margin: 0 0 1rem; }
h2 { font-size: 1.25rem; line-height: 1.3; margin: 2.2rem 0 .8rem; border-bottom: 2px solid #3f7d4e;
     padding-bottom: .25rem; }
h3 { font-size: 1.02rem; margin: 1.6rem 0 .5rem; }
h2, h3 { break-after: avoid; }
ul { padding-left: 1.2rem; }
li { margin: .25rem 0; }
summary { cursor: pointer; color: #2f6140; margin: .5rem 0; }
figcaption, footer, .aside { font-size: .87rem; color: #4d5952; }
footer { margin-top: 2.5rem; border-top: 1px solid #d5dcd7; padding-top: .6rem; }
.answer { background: #f1f6f1; border-left: 4px solid #3f7d4e; padding: .1rem 1.1rem; }
.verdict { font-size: 1.1rem; font-weight: 600; }
.answer dl { display: grid; grid-template-columns: 10rem minmax(0, 1fr); gap: .6rem 1rem; font-size: .95rem; }
.answer dt { font-weight: 600; color: #2f6140; }
.answer dd { margin: 0; }
.references p { font-size: .87rem; margin: .3rem 0 .3rem 1.5rem; text-indent: -1.5rem; }

.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
.list { font-size: .87rem; margin: .8rem 0; min-width: 100%; overflow-wrap: normal; }
.list th, .list td { text-align: left; vertical-align: top; padding: .3rem .8rem .3rem 0;
                     border-bottom: 1px solid #e4e9e5; }
.list th { vertical-align: bottom; border-bottom-color: #9aa69e; }
.list td:not(.long) { white-space: nowrap; }
.list .long { overflow-wrap: anywhere; min-width: 8.5em; }
.list:has(th:nth-child(9)) { font-size: .7rem; }
tr { break-inside: avoid; }

figure { margin: 1.4rem 0; break-inside: avoid; counter-increment: figure; min-width: 0; }
figcaption { margin-top: .5rem; }
figcaption::before { content: "Figure " counter(figure) ". "; font-weight: 600; color: #1d2521; }
.pair { display: flex; flex-wrap: wrap; gap: 0 1.5rem; break-inside: avoid; }
.pair figure { flex: 1 1 min-content; }
.gallery { display: grid; grid-template-columns: repeat(auto-fill, minmax(16rem, 1fr)); gap: 0 1.5rem; }
.picture { margin: auto; }
.picture svg { display: block; width: 100%; height: auto; }
@media (max-width: 560px) {
  body { margin-top: 1rem; }
  h1 { font-size: 1.4rem; }
  .answer { padding: .1rem .8rem; }
  .answer dl { display: block; }
  .answer dt { margin-top: .7rem; }
}
@page { margin: 16mm; }
@media print {
  html { font-size: 13px; }
  body { font-size: 1rem; margin: 0; padding: 0; max-width: none; }
  .picture { min-width: 0 !important; }
  .list { overflow-wrap: break-word; }
  details:not([open]) { display: none; }
}
)";

}  // namespace lichen::detail::report
