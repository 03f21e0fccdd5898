# What `ask` answers and what it declines. `examples.yaml` has questions on each topic.
#
# A measurement gives a finding, such as `soft` or a label's class. A yes-or-no question claims some findings, and its
# words say which, since a sentence encoder puts "sharp" and "blurry" side by side. Words are regular expressions.
#   claims:  the words for a finding, or for any of `a|b`; the first that matches counts. A class's name needs no entry.
#   bad:     the findings that `blame` claims, and that `praise` and the topic's own `sound` words deny.
#   default: what is claimed when no word says.
#   open:    a question that claims nothing is answered all the same ("Any tips?").

praise: good|ok|okay|alright|all right|acceptable|decent|enough|proper(ly)?|correct(ly)?|well|nail(ed)?|perfect(ly)?|nice(ly)?|great|usable|suitable|tolerable|under control|spot on|(?<!the )right$|fine$
blame: bad(ly)?|poor(ly)?|wrong|off|problems?|issues?|miss(ed)?|fail(ed)?|ruin(ed)?|(mess|screw)(ed)? (\w+ )?up|botch(ed)?|suffer|weak|awful

measured:
  aesthetic:
    bad: [low, plain]
    sound: beautiful|pretty$|attractive|appeal(ing)?|pleasing|lovely|stunning|gorgeous|striking|keep(er|ing)?|like|likes|love|worth(y)?|win(ner)?|impress(ive)?|interesting|professional|portfolio|hang|post|share|eye.catching|artistic|aesthetic|enjoy|print
    claims:
      low: ugly|terrible|horrible|hideous|delete|bin|trash|rubbish
      low|plain: dull|boring|bland|plain|mediocre|average|unattractive|unappealing|uninteresting|amateur(ish)?
  quality:
    bad: [low]
    sound: sound|pass|standard|hold up
    claims:
      high: high(.quality)?|excellent|top.\w+|professional
      low: low(.quality)?|terrible|degraded
  flaws:
    bad: [flawed]
    sound: flawless|faultless|sound|clean
    claims:
      flawed: flaw(s|ed)?|faults?|defects?|mistakes?|errors?|imperfections?
    default: flawed
  why: {open: true}
  improve:
    claims:
      flawed: be (improved|better|fixed)|room for|needs? (any )?(fixing|editing|work|retouching)|should i (edit|fix|reshoot|retake)
    open: true
  sharpness:
    bad: [soft, shaken]
    sound: sharp(ness|ly)?|crisp|clear|in.focus|focus+ed|steady|still|detail(s|ed)?|resolved|land(ed)?|hit|get (the )?focus
    claims:
      shaken: shak(e|en|y|ing)|shook|motion|mov(e|ed|ing|ement)|wobbl\w+|jog(ged)?|trembl\w+|jitter\w*|unsteady|tripod|streak\w*
      soft|shaken: blur\w*|soft(ness)?|fuzz\w*|out.of.focus|(un|de|mis)focus+ed|unsharp|unclear|smear\w*|smudg\w+|mushy|sharpen(ing)?
  noise:
    bad: [noisy]
    sound: clean|smooth|noiseless|low noise|(noise|grain)( level)? low
    claims:
      noisy: nois[ey]|grain\w*|speck\w+|gritty
    default: noisy
  exposure:
    bad: [dark, blown]
    sound: balanced|normal|exposed
    claims:
      dark|crushed: crushed|blocked|(lost|lose|loss|clip\w*)\b.*\b(shadows?|blacks)|(shadows?|blacks)\b.*\b(lost|clip\w*|too dark)
      blown|clipped: clip\w*|(blown|blow|burn[te]d?|lost|lose)\b.*\b(highlights?|whites|sky)|(highlights?|whites|sky)\b.*\b(blown|burn[te]d?|lost|over.?exposed)
      dark: under.?(expos\w+|lit)|too (dark|dim|murky|gloomy)|too little light|brighten\w*|brighter|lighten|more (exposure|light)
      blown: over.?expos\w+|too (bright|light|white|much light)|blown|burn[te]d?|washed.out|bleached|darken\w*|darker
      dark|dim: dark|dim|murky|gloomy
      blown|bright: bright
  compression:
    bad: [compressed]
    sound: clean
    claims:
      compressed: \w*compress\w+|art[ei]fact\w*|block\w*
    default: compressed
  enlargement: {bad: [upscaled], sound: native|original (size|resolution)|as it claims|full.res\w*, default: upscaled}
  composition:
    bad: [none]
    sound: strong|any rule|a rule
    claims:
      off-centre|thirds|negative space: off.cent\w+
      symmetry: symmetric(al)?|mirror(ed)?
      thirds: third
      centred: cent(er|re)(ed)?|central|middle
  position:
    claims:
      left|right: off.cent\w+|(one|the) side
      left: left
      right: right
      top: top|upper|high
      bottom: bottom|lower|low
      middle: middle|cent\w+
  tone:
    claims:
      monochrome: black.(and|&|n).white|b ?[&/] ?w|bw|mono\w*|gr[ae]y.?scale
      warm: warm\w+|golden
      cold: cool\w*|cold\w+|chilly|bluish
      warm|cold|neutral: in colour|a colour (photo|one)|full colour|coloured
  light:
    claims:
      backlight: back.?li(t|ghting)|silhouettes?d?|behind|(against|into) the (light|sun)
      split|sunlight: harsh|hard|contrasty
      broad|overcast: even(ly)?|flat
      sunlight|golden hour: sunny|sunlit|sunshine
  object_light:
    bad: [backlight, shadow, blown]
    claims:
      backlight: back.?li(t|ght|ghting)|silhouettes?d?|behind
      from left: from the left
      from right: from the right
      side: side(.?lit)?|sideways
      blown: over.?exposed|too bright|blown|burn[te]d?
      shadow|backlight: shadows?|shade|dark(er)?|dim(ly)?|under.?(exposed|lit)
      bright|blown: bright(ly|er)?
      even|bright: even(ly)?|flat
  object_colour:
    claims:
      grey: gray|silver
      purple: violet
      orange: ginger
      brown: tan|beige
  subject:
    claims:
      animal: animals|pet
      architecture: buildings?
      cityscape: city|skyline|urban
      floral: flowers?
      food and drink: food|meal|drink
      landscape: scenery
  genre:
    claims:
      architectural: architecture
      astrophotography: astro
      sports: sport
  technique:
    claims:
      macro: close.?up
      long exposure: slow shutter|light trails
      multiple exposure: double exposure
      panoramic: panorama
      vignetting: vignetted?
      night: night.?time
  mood:
    claims:
      calm: peaceful|serene|relax\w+|tranquil|quiet
      joyful: happy|cheerful|upbeat|festive|fun
      tender: romantic|affectionate|loving
      sad: lonely|melanchol\w+|depressing
      gloomy: bleak|eerie|spooky|creepy|somb(re|er)
      gloomy|dramatic: moody
      magic: magical|dreamy|dreamlike
      lovely: cute|charming|sweet
      angry: aggressive
      adventurous: exciting|daring
  objects: {default: "true"}
  presence: {default: "true"}
  count: {}
  text: {bad: ["true"], sound: clean|unmarked|unwatermarked, default: "true"}
  border: {bad: ["true"], sound: borderless|frameless, default: "true"}
  medium:
    claims:
      "true": drawing|drawn|illustration|screenshot|cartoon|painting|clip.?art|diagram|sketch|graphic|artwork|logo
      "false": photo
  crop:
    claims:
      cuts: (cut|cuts|cutting|chop\w*|slic\w+)( off| through| into)? (?!it|this|down|the photo)\w+
      loses|cuts: los(e|ing)
    default: fits

declined:
  horizon: Whether a photo is level is not measured.
  depth_of_field: Depth of field is not measured, only the sharpness where people look.
  white_balance: White balance is not measured, only whether the colours are warm or cold.
  contrast: Contrast, saturation and the harmony of colours are not judged.
  lens_faults: Flare, fringes, dust and other faults of a lens or sensor are not measured.
  staging: Backgrounds, poses and viewpoints are not judged.
  capture: How, when and where a photo was taken, and its file, are not among the measurements.
  editing: Where a picture came from, and whether it was edited, is not measured.
  people: People are found and counted, but not recognised or described.
  other: That is not measured.

# Topics that answer much the same questions, so that doubt between them is no reason to decline.
related:
  - [aesthetic, quality, flaws, why, improve]
  - [light, exposure, object_light]
  - [tone, object_colour]
  - [composition, position]
  - [subject, genre, technique, objects]
  - [presence, count, objects]
  - [sharpness, quality, flaws]

# Words for a detector's classes, beside the synonyms in `wording.yaml`.
object_words:
  person: [persons, human, anyone, anybody, someone, somebody, nobody, folk, individual, head count, of us, he, she, him]
  dog: [pup, puppies, doggy, pet, animal, creature]
  cat: [kitty, pet, animal, creature]
  bird: [animal, creature]
  horse: [pony, animal, creature]
  sheep: [lamb, animal, creature]
  cow: [cattle, animal, creature]
  elephant: [animal, creature]
  bear: [animal, creature]
  zebra: [animal, creature]
  giraffe: [animal, creature]
  bus: [vehicle]
  train: [vehicle]
  motorcycle: [vehicle]
  bicycle: [vehicle]
  knife: [knives]
  mouse: [mice]
  handbag: [bag, purse]
  backpack: [bag, rucksack]
  suitcase: [bag, luggage]
  chair: [seat]
# COCO numbers these classes but has no boxes for them, so a detector that lists them all never finds them.
never_detected: [street sign, hat, shoe, eye glasses, plate, mirror, window, desk, door, blender]
# These say more than a detector can tell.
kinds_of_person: [man, men, woman, women, boy, girl, child, children, kid, baby, babies, lady, ladies, guy, adult, face, player, model]
# Read as "dog" when a question's topic is sought, so that the noun does not outweigh what is asked about it.
nouns: [cat, kitten, kitty, puppy, puppies, bird, horse, sheep, cow, elephant, bear, zebra, giraffe, car, truck, van, bus, train, boat,
  ship, airplane, plane, bicycle, bike, motorcycle, motorbike, traffic light, stop sign, fire hydrant, bench, backpack, umbrella,
  handbag, bag, tie, suitcase, frisbee, skis, snowboard, ball, kite, skateboard, surfboard, bottle, wine glass, cup, mug, fork, spoon,
  bowl, banana, apple, sandwich, carrot, pizza, donut, cake, chair, couch, sofa, bed, table, toilet, tv, laptop, keyboard, oven,
  fridge, book, clock, vase, teddy bear, plant]

# The aspect ratio that each word asks for, when a question gives no numbers.
aspects:
  "9:16": story|stories|reels?|tiktok|shorts|phone|vertical(ly)?
  "1:1": square|profile|avatar|thumbnail|icon
  "4:5": instagram|insta|portrait|upright
  "3:1": banner|header|panoram\w+
  "16:9": wide(screen)?|youtube|desktop|wallpaper|slide|tv|cinematic|landscape|horizontal
