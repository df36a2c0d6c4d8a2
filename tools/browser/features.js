// The one feature extractor: the profiler evaluates this file, and the extension loads it as a
// content script. docs/features.md defines every name.
//
// Names come only from the lists below, so nothing that a page's author wrote can leave in one.

globalThis.cameldFeatures = (() => {
  "use strict";

  const words = (text) => new Set(text.trim().split(/\s+/));

  const TAGS = words(`
    a abbr address area article aside audio b base blockquote body br button canvas caption center
    circle cite code col colgroup dd defs del details dialog div dl dt em embed fieldset figcaption
    figure font footer form g h1 h2 h3 h4 h5 h6 head header hr html i iframe img input ins kbd label
    legend li line link main map mark math meta nav noscript object ol optgroup option p path
    picture polygon pre q rect s samp script section select small source span strong style sub
    summary sup svg symbol table tbody td template text textarea tfoot th thead time title tr tt u
    ul use var video wbr`);

  const ATTRIBUTES = words(`
    action align alt async autocomplete bgcolor border cellpadding cellspacing charset checked class
    color cols colspan content contenteditable controls crossorigin d datetime decoding defer dir
    disabled fill for headers height hidden href hreflang id itemprop itemscope itemtype lang
    loading maxlength media method name placeholder points property rel required role rows rowspan
    scope selected size sizes src srcset stroke style tabindex target title transform type valign
    value viewBox width x xmlns y`);

  // Longhands, because that is how both engines list a rule's declarations.
  const PROPERTIES = words(`
    align-items align-self animation-name backdrop-filter backface-visibility background-attachment
    background-clip background-color background-image background-position-x background-repeat
    background-size border-bottom-color border-bottom-style border-bottom-width border-collapse
    border-left-width border-right-width border-top-color border-top-left-radius border-top-style
    border-top-width bottom box-shadow box-sizing clear clip clip-path color column-count column-gap
    contain content content-visibility cursor display fill filter flex-basis flex-direction
    flex-grow flex-shrink flex-wrap float font-family font-size font-style font-weight
    grid-template-columns height justify-content left letter-spacing line-height list-style-type
    margin-bottom margin-left margin-right margin-top mask-image max-height max-width min-height
    min-width mix-blend-mode object-fit opacity order outline-style overflow-wrap overflow-x
    overflow-y padding-bottom padding-left padding-right padding-top perspective pointer-events
    position right row-gap scroll-behavior scroll-snap-type stroke text-align text-decoration-line
    text-indent text-overflow text-shadow text-transform top touch-action transform
    transform-origin transition-property user-select vertical-align visibility white-space-collapse
    width will-change word-break z-index`);

  // Each counts the rules whose selector matches it, once quoted and bracketed text is gone.
  const SELECTOR_PATTERNS = Object.entries({
    type: /(^|[\s(])[a-z]/i,
    class: /\./,
    id: /#/,
    attribute: /\[/,
    universal: /\*/,
    descendant: /[^\s,>+~] [^\s>+~]/,
    child: />/,
    adjacent: / \+ /,
    sibling: /~/,
    list: /,/,
    pseudo_class: /(^|[^:]):[a-z]/,
    pseudo_element: /::/,
    hover: /:hover/,
    nth: /:(nth|first|last|only)-(child|of-type|last)/,
    not: /:not\(/,
    has: /:has\(/,
  }).map(([name, pattern]) => [`css.selector.${name}`, pattern]);

  const PICTURES = words("img video canvas svg embed object");
  const VOID_TAGS = words("area base br col embed hr img input link meta source track wbr");
  const NEVER_DRAWN = words("head script style template option defs symbol");

  const MAX_BANDS = 64;
  const TEXT_CHUNK = 32768;
  const GLYPH_EM2 = 0.6; // a character takes about 0.5 em by 1.2 em
  const BAND_COUNTS = [
    "nodes", "images", "text_chars", "links", "backgrounds", "borders", "rounded", "shadows",
    "effects", "layers",
  ];
  const BAND_AREAS = ["image", "text", "paint", "layer"];

  const add = (counts, name, amount = 1) => {
    counts[name] = (counts[name] ?? 0) + amount;
  };

  // A form's controls shadow its properties by name, so the tree is read through the prototypes.
  const getter = (type, name) => {
    const { get } = Object.getOwnPropertyDescriptor(type.prototype, name);
    return (node) => get.call(node);
  };
  const nodeType = getter(Node, "nodeType");
  const firstChild = getter(Node, "firstChild");
  const nextSibling = getter(Node, "nextSibling");
  const localName = getter(Element, "localName");
  const { checkVisibility, getAttribute, getAttributeNames, getBoundingClientRect } =
    Element.prototype;

  const firstElementChild = getter(Element, "firstElementChild");
  const isRendered = (element) => checkVisibility.call(element, { contentVisibilityAuto: true });

  function attributeName(name) {
    if (ATTRIBUTES.has(name)) return name;
    return /^(data(?=-)|aria(?=-)|on)/.exec(name)?.[0] ?? "other";
  }

  const encoder = new TextEncoder();

  /** Adds the UTF-8 size of `text`, which may be megabytes of inlined picture or style. */
  function* countBytes(features, text) {
    for (let at = 0; at < text.length; at += TEXT_CHUNK) {
      if (at) yield;
      const chunk = text.slice(at, at + TEXT_CHUNK);
      features.html_bytes += /[^\0-\x7f]/.test(chunk) ? encoder.encode(chunk).length : chunk.length;
    }
  }

  function* countMarkup(features, element, tag) {
    add(features, `tag.${TAGS.has(tag) ? tag : tag.includes("-") ? "custom" : "other"}`);
    features.html_bytes += VOID_TAGS.has(tag) ? tag.length + 2 : 2 * tag.length + 5;
    for (const name of getAttributeNames.call(element)) {
      features.attributes += 1;
      add(features, `attr.${attributeName(name)}`);
      features.html_bytes += name.length + 4;
      yield* countBytes(features, getAttribute.call(element, name) ?? "");
    }
  }

  /** Where an element is on the page and what drawing it takes, or null if it draws nothing. */
  function measure(view, element, tag) {
    // Asking where skipped content is would make the browser lay it out, one subtree at a time.
    if (!isRendered(element)) return null;
    const { top, left, right, height } = getBoundingClientRect.call(element);
    const width = Math.min(right, view.width) - Math.max(left, 0);
    if (width <= 0 || height <= 0) return null;
    const style = view.window.getComputedStyle(element);
    if (style.visibility !== "visible") return null;
    const { position, backgroundImage, overflowY } = style;
    const picture = PICTURES.has(tag) || backgroundImage.startsWith("url");
    const background = backgroundImage !== "none" || style.backgroundColor !== "rgba(0, 0, 0, 0)";
    const scrolls = overflowY === "auto" || overflowY === "scroll";
    const pinned = position === "fixed" || position === "sticky";
    const animated = style.animationName !== "none";
    const layer = pinned || animated || style.willChange !== "auto" || tag === "video";
    // What is put off until it is scrolled to could be anything, and pictures need most frames.
    const inside = style.contentVisibility === "auto" && firstElementChild(element);
    const putOff = inside && checkVisibility.call(inside) && !isRendered(inside);
    const area = width * height;
    return {
      top: top + view.window.scrollY,
      height,
      area,
      // Some pages keep the document still and scroll one large element instead.
      reach: scrolls && area > (view.width * view.height) / 2 ? element.scrollHeight : 0,
      fontPx: parseFloat(style.fontSize),
      pinned,
      animated,
      nodes: 1,
      images: +picture,
      text_chars: 0,
      links: +(tag === "a"),
      backgrounds: +background,
      borders: +(style.borderBottomStyle !== "none"),
      rounded: +(style.borderTopLeftRadius !== "0px"),
      shadows: +(style.boxShadow !== "none" || style.textShadow !== "none"),
      effects: +(style.opacity !== "1" || style.filter !== "none"),
      layers: +layer,
      image: picture || putOff ? area : 0,
      text: 0,
      paint: background || picture ? area : 0,
      layer: layer ? area : 0,
    };
  }

  function addText(box, text) {
    // Runs of white space collapse on screen. A sample of a long text tells by how much.
    const sample = text.slice(0, 1024);
    const chars = (sample.replace(/\s+/g, " ").trim().length * text.length) / (sample.length || 1);
    box.text_chars += chars;
    box.text = Math.min(box.area, box.text + chars * GLYPH_EM2 * box.fontPx ** 2);
  }

  /** Counts the tree's shape and markup, and returns the drawn boxes and each level's width. */
  function* walkTree(features, view, root) {
    const boxes = [];
    const widths = [];
    const path = [];

    function* enter(element, drawn) {
      const tag = localName(element);
      widths[path.length] = (widths[path.length] ?? 0) + 1;
      yield* countMarkup(features, element, tag);
      drawn &&= !NEVER_DRAWN.has(tag);
      const box = drawn ? measure(view, element, tag) : null;
      if (box) boxes.push(box);
      // An SVG counts as one picture, whatever it is made of.
      path.push({ next: firstChild(element), box, drawn: drawn && tag !== "svg", leaf: true });
    }

    if (root) yield* enter(root, true);
    while (path.length) {
      yield;
      const parent = path[path.length - 1];
      const node = parent.next;
      if (!node) {
        features.leaves += path.pop().leaf;
        continue;
      }
      parent.next = nextSibling(node);
      const type = nodeType(node);
      if (type === Node.ELEMENT_NODE) {
        parent.leaf = false;
        yield* enter(node, parent.drawn);
      } else {
        const text = node.data;
        if (type === Node.COMMENT_NODE) features.html_bytes += "<!---->".length;
        else if (parent.box) addText(parent.box, text);
        yield* countBytes(features, text);
      }
    }

    features.nodes = widths.reduce((sum, width) => sum + width, 0);
    features.depth = widths.length;
    features.max_width = widths.reduce((most, width) => Math.max(most, width), 0);
    // The Servo paper lists these two apart, but its definitions come to the same number.
    features.avg_width = features.work_per_level = features.nodes / (features.depth || 1);
    features.max_avg_width_ratio = features.max_width / (features.avg_width || 1);
    return { boxes, widths };
  }

  function countStyleRule(features, rule) {
    add(features, "css.rules");
    const selector = rule.selectorText.slice(0, 4096).replace(/\\.|"[^"]*"|(?<=\[)[^\]"]*/g, "");
    for (const [name, pattern] of SELECTOR_PATTERNS) {
      if (pattern.test(selector)) add(features, name);
    }
  }

  function* countRules(features, rules) {
    for (let index = 0; index < rules.length; index++) {
      const rule = rules[index];
      if (rule.styleSheet) yield* countSheet(features, rule.styleSheet);
      if (rule.selectorText !== undefined) {
        countStyleRule(features, rule);
        const { style } = rule;
        for (let at = 0, count = style.length; at < count; at++) {
          const name = style.item(at);
          const known = PROPERTIES.has(name) ? name : name.startsWith("--") ? "custom" : "other";
          add(features, `css.property.${known}`);
          if (at % 64 === 63) yield;
        }
      }
      yield;
      if (rule.cssRules) yield* countRules(features, rule.cssRules);
    }
  }

  function* countSheet(features, sheet) {
    add(features, "css.sheets");
    let rules;
    try {
      rules = sheet.cssRules;
    } catch {
      add(features, "css.unreadable_sheets"); // from another origin
      return;
    }
    yield* countRules(features, rules);
  }

  /** Turns sums over `screens` screenfuls of page into features. Counts are multiplied by `per`. */
  function summarise(sums, view, screens, per) {
    const area = view.width * view.height * screens;
    const share = (name) => Math.round((1000 * sums[name]) / area) / 1000;
    const result = {
      image_share: Math.min(1, share("image")),
      text_share: Math.min(1, share("text")),
      overdraw: share("paint"),
      // No web API tells GPU memory. This is RGBA for the tiles, the pictures and extra layers.
      gpu_bytes: Math.round(4 * view.scale ** 2 * (area + sums.image + sums.layer) * per),
    };
    for (const name of BAND_COUNTS) result[name] = Math.round(sums[name] * per);
    return result;
  }

  function* countBands(features, view, boxes, documentPx) {
    let pagePx = Math.max(documentPx, view.height);
    for (const box of boxes) {
      if (box.reach) pagePx = Math.max(pagePx, box.top + box.reach);
      features.pinned += box.pinned;
      features.animated += box.animated;
      yield;
    }
    const bandPx = Math.max(view.height, Math.ceil(pagePx / MAX_BANDS));
    const names = [...BAND_COUNTS, ...BAND_AREAS];
    const empty = () => Object.fromEntries(names.map((name) => [name, 0]));
    const whole = empty();
    const bands = Array.from({ length: Math.ceil(pagePx / bandPx) }, empty);
    for (const box of boxes) {
      const bottom = Math.min(box.top + box.height, pagePx);
      for (let at = Math.max(0, Math.floor(box.top / bandPx)); at * bandPx < bottom; at++) {
        const inside = Math.min(bottom, (at + 1) * bandPx) - Math.max(box.top, at * bandPx);
        if (inside <= 0) break;
        for (const name of names) {
          const amount = (box[name] * inside) / box.height;
          bands[at][name] += amount;
          whole[name] += amount;
        }
      }
      yield;
    }
    const { nodes, ...drawn } = summarise(whole, view, pagePx / view.height, 1);
    Object.assign(features, drawn, { drawn_nodes: nodes, height_px: Math.round(pagePx) });
    const viewports = bands.map((band, at) => {
      const screens = Math.min(bandPx, pagePx - at * bandPx) / view.height;
      return summarise(band, view, screens, 1 / Math.max(1, screens));
    });
    return { features, viewports, viewport_px: bandPx };
  }

  /**
   * Yields after every few microseconds of work; the page may scroll or change between steps.
   * Returns `{features, viewports, viewport_px, widths}`, the last being elements per DOM level.
   */
  function* steps(document) {
    const window = document.defaultView;
    const view = {
      window,
      width: window.innerWidth || 1,
      height: window.innerHeight || 1,
      scale: window.devicePixelRatio,
    };
    const features = {
      attributes: 0, html_bytes: 0, leaves: 0, pinned: 0, animated: 0, "css.rules": 0,
    };
    const { boxes, widths } = yield* walkTree(features, view, document.documentElement);
    for (let index = 0; index < document.styleSheets.length; index++) {
      yield* countSheet(features, document.styleSheets[index]);
    }
    const documentPx = document.scrollingElement?.scrollHeight ?? 0;
    return { ...(yield* countBands(features, view, boxes, documentPx)), widths };
  }

  function extract(document) {
    const run = steps(document);
    for (;;) {
      const { done, value } = run.next();
      if (done) return value;
    }
  }

  return { steps, extract };
})();
