# The shipped label sets. `photoray train shipped` turns them into the prompt embeddings that scoring reads.
# A class scores as its best prompt and competes with the other classes and with `otherwise`.

subject:
  threshold: 0.55
  classes:
    animal: [an animal, a dog, a cat, a bird, a horse, a farm animal, a wild animal, an insect, a spider, a fish,
      a reptile, a monkey, a small mammal, a marine animal, a big cat, a zebra, an elephant]
    architecture: [a building, a house, a church, a bridge, a tower, a monument, the facade of a building,
      a grand interior]
    cityscape: [a city, a city skyline, a city street, a town from above, a city at night]
    floral: [a flower, flowers, a bouquet, blossom, a field of flowers]
    food and drink: [food, a meal, a dessert, fruit, vegetables, a drink, a cup of coffee, a bowl of soup,
      alcoholic drinks, a pizza, a sandwich]
    landscape: [a landscape, mountains, a lake, a beach, a forest, a desert, a sunset, the countryside, a waterfall,
      the sea, the sky]
    portrait: [a portrait, a face, a man, a woman, a child, a baby, a couple, a person posing, people posing]
    still life: [a still life, an object on a table, household objects, a product on a plain background, a toy,
      office supplies, jewellery, a candle]
  otherwise: [something, a car, a train, a bus, an aeroplane, a boat, a motorcycle, a room, a kitchen, a bathroom,
    a crowd, people playing a sport, an athlete, people at work, a sign, a texture, a machine, rubbish, an accident,
    a concert, fireworks, a document, the ground, a road, a park, a graveyard, a dark blur]

genre:
  threshold: 0.55
  classes:
    abstract: [abstract shapes and colours, an abstract pattern, an abstract texture]
    architectural: [architecture, a building, a bridge, skyscrapers]
    astrophotography: {prompts: [the Milky Way, stars in the night sky, a galaxy, the moon], threshold: 0.75}
    conceptual: {prompts: [a surreal staged scene, a visual metaphor], threshold: 0.85}
    fashion: {prompts: [a fashion model, a fashion editorial], threshold: 0.7}
    fine-art: {prompts: [a fine-art black and white composition, a minimalist fine-art scene], threshold: 0.85}
    high-speed: {prompts: [a frozen splash of liquid, a bursting object frozen in time], threshold: 0.95}
    landscape: [a landscape, mountains, a lake, a seascape, a desert, a sunset]
    nature: [plants, a flower, trees, leaves, a forest]
    portrait: [a portrait, a face, a person posing, a child, a couple]
    sports: {prompts: [a sport, an athlete in action, a ball game, a race, skiing, surfing, a climber], threshold: 0.7}
    still life: [a still life, food on a table, objects on a plain background]
    underwater: [an underwater scene, a coral reef, a diver underwater]
    wildlife: [a wild animal, a wild bird, an insect, a monkey, a reptile]
  otherwise: [something, a pet, a dog, a cat, a farm animal, a vehicle, a room, a street, a crowd, people at work,
    people together, a sign, a machine, rubbish, an accident, a concert, fireworks, the ground, a dark blur]

technique:
  template: "{}."
  classes:
    bokeh:
      threshold: 0.58
      prompts: [a photo with bokeh, a photo with round out-of-focus lights in the background,
        a photo with a shallow depth of field, a photo of a sharp subject against a blurred background,
        a portrait with a blurred background, a photo of an animal with a blurred background,
        a selective focus photo, a shallow focus photo of an object, a photo with creamy bokeh]
    burst mode: {prompts: [a sequence of frames of one action], threshold: 0.97}
    contre-jour: {prompts: [a silhouette against the sun, a backlit photo shot into the light], threshold: 0.55}
    HDR: {prompts: [a tone-mapped HDR photo], threshold: 0.95}
    holography: {prompts: [a hologram], threshold: 0.98}
    long exposure:
      threshold: 0.55
      prompts: [a long exposure photo with light trails, a long exposure photo of silky water, a long exposure photo,
        a long exposure photo of a waterfall, a long exposure photo of the sea,
        a long exposure photo of traffic at night, a photo of star trails]
    macro: {prompts: [a macro photo, an extreme close-up of an insect, an extreme close-up of a flower],
      threshold: 0.4}
    multiple exposure: {prompts: [a double exposure photo], threshold: 0.98}
    night: {prompts: [a photo taken outdoors at night, a street at night, the night sky], threshold: 0.3}
    panning: {prompts: [a panning shot of a sharp moving subject with a streaked background], threshold: 0.95}
    panoramic: {prompts: [a stitched 360 degree panorama], threshold: 0.95}
    stereoscopy: {prompts: [a red and cyan 3D anaglyph, a stereo pair of two identical photos], threshold: 0.98}
    time-lapse: {prompts: [a stacked time-lapse of star trails], threshold: 0.95}
    vignetting: {prompts: [a photo with a heavy dark vignette in the corners], threshold: 0.95}
  otherwise: [a photo, an ordinary snapshot, a stock photo, a photo of a person, a photo of people, a photo of an animal,
    a photo of a landscape, a photo of a building, a photo of a street, a photo of a room, a photo of food,
    a photo of an object, a photo of plants, a photo of a vehicle, a photo of a sport, a photo of the sky,
    a photo of a texture, a blurry photo, a dark photo taken indoors, a black image, a photo of a waterfall,
    a photo of a lake, a photo of waves, a photo with camera shake, an out-of-focus photo]

mood:
  template: "a {} photo."
  classes:
    tender: {prompts: [tender and affectionate], threshold: 0.3}
    magic: {prompts: [magical and dreamlike], threshold: 0.45}
    lovely: {prompts: [cute and lovely, pretty and charming], threshold: 0.35}
    calm: {prompts: [calm and peaceful], threshold: 0.25}
    angry: {prompts: [angry and aggressive], threshold: 0.85}
    adventurous: {prompts: [adventurous and daring], threshold: 0.45}
    joyful: {prompts: [joyful and happy, festive], threshold: 0.4}
    sad: {prompts: [sad and lonely], threshold: 0.4}
    gloomy: {prompts: [bleak and gloomy, eerie], threshold: 0.6}
    dramatic: {prompts: [dramatic and stormy], threshold: 0.5}
  otherwise: [plain, ordinary everyday, neutral, blurry, zoo animal]

# Not a column: training uses it to leave out what is not a photograph.
medium:
  template: "{}."
  threshold: 0.9
  classes:
    illustration: [an illustration, a cartoon, a drawing, a painting, clip art, a logo, a diagram, a screenshot]
  otherwise: [a photo, a photograph of a real scene, a photo of an object, a photo of a person, a photo of an animal,
    a photo of a landscape, a photo of a room, a photo of a sign, a close-up photo, a blurry photo]

# Not a column: evidence for the `light` label.
backlight:
  template: "a photo of {}."
  classes:
    backlight: [a silhouette against the sun, a silhouette against a bright sky, a backlit subject with sun flare,
      silhouettes at sunset, a dark figure in front of a bright window, the sun shining through trees,
      the low sun shining into the camera]
  otherwise: [something, a person, people, an animal, a landscape, a building, a room, a street, an object,
    an object on a white background, a night scene, city lights at night, fire, fireworks, lightning, clouds, a lamp,
    a vehicle, food, a flower, a blurry scene, a bird in flight, an aeroplane, snow]

# Not a column: more evidence for `light`. Each class names the same subjects, so that only the light tells them apart.
light_source:
  template: "{}."
  classes:
    golden hour: [a photo of people at sunset, a photo of an animal at sunset, a photo of a landscape at sunset,
      a photo of a street at sunset, a photo of a building at sunset, a photo of plants at sunset,
      a photo of an object at sunset, a photo of a vehicle at sunset, a photo taken at sunset, a photo of a sunrise,
      a photo taken at twilight]
    sunlight: [a photo of people in bright sunshine, a photo of an animal in bright sunshine,
      a photo of a landscape in bright sunshine, a photo of a street in bright sunshine,
      a photo of a building in bright sunshine, a photo of plants in bright sunshine,
      a photo of an object in bright sunshine, a photo of a vehicle in bright sunshine,
      a photo of people in hard sunlight with sharp shadows, a photo of an animal in hard sunlight with sharp shadows,
      a photo of a landscape in hard sunlight with sharp shadows,
      a photo of a street in hard sunlight with sharp shadows,
      a photo of a building in hard sunlight with sharp shadows, a photo of plants in hard sunlight with sharp shadows,
      a photo of an object in hard sunlight with sharp shadows,
      a photo of a vehicle in hard sunlight with sharp shadows, a photo taken in bright sunshine,
      a photo of a sunny day with a blue sky, a photo in harsh midday sun with hard shadows]
    overcast: [a photo of people on an overcast day, a photo of an animal on an overcast day,
      a photo of a landscape on an overcast day, a photo of a street on an overcast day,
      a photo of a building on an overcast day, a photo of plants on an overcast day,
      a photo of an object on an overcast day, a photo of a vehicle on an overcast day,
      a photo taken on an overcast day, a photo under a grey cloudy sky, a photo taken in fog]
    indoor: [a photo of people indoors, a photo of an animal indoors, a photo of a landscape indoors,
      a photo of a street indoors, a photo of a building indoors, a photo of plants indoors,
      a photo of an object indoors, a photo of a vehicle indoors, a photo taken indoors,
      a photo taken indoors under lamps, a photo of a room under fluorescent light, a photo of a room,
      a photo of an indoor arena, a photo of a room lit by a window]
  otherwise: [a photo of people outdoors in soft diffuse light, a photo of an animal outdoors in soft diffuse light,
    a photo of a landscape outdoors in soft diffuse light, a photo of a street outdoors in soft diffuse light,
    a photo of a building outdoors in soft diffuse light, a photo of plants outdoors in soft diffuse light,
    a photo of an object outdoors in soft diffuse light, a photo of a vehicle outdoors in soft diffuse light,
    a studio photo on a plain backdrop, a studio portrait, a product photo on a white background,
    a photo on a black background, a photo taken outdoors at night, a photo of a lit stage, an underwater photo]

# Not a column: evidence for the `composition` label.
layout:
  template: "{}."
  classes:
    leading lines: [a photo of a road leading to a vanishing point, a photo of a path leading into the distance, a photo looking down a long corridor,
      a photo of railway tracks converging, a photo of a pier stretching to the horizon,
      a photo looking down a narrow street, a photo looking up at skyscrapers]
    pattern: [a photo of a repeating pattern, a photo of a texture filling the frame,
      a photo of many identical things filling the frame]
    horizon: [a photo of a flat horizon under a wide sky, a photo of the sea and the horizon,
      a photo of a wide open landscape, a photo of a distant skyline]
    close-up: [a close-up photo of a face, a close-up photo of an animal's head, a tightly cropped close-up photo,
      a close-up photo of a flower, a close-up photo of food]
  otherwise: [a photo, a photo taken outdoors, a photo of a person, a photo of an animal, a photo of a plant,
    a blurry photo, an underwater photo, a black and white photo, a photo of food, a photo of an object,
    a photo of a building, a photo of a landscape, a photo of a street, a photo of a vehicle, a photo of people,
    a photo of a sport, a photo of the sky, a photo of a forest, a photo of mountains, a photo of a sign,
    a photo of a flower, a photo of a room, a photo of rubbish, a photo of a crowd, a photo of a document]
