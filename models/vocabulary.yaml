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
    bokeh: {prompts: [a photo with bokeh, a photo with round out-of-focus lights in the background], threshold: 0.65}
    burst mode: {prompts: [a sequence of frames of one action], threshold: 0.97}
    contre-jour: {prompts: [a silhouette against the sun, a backlit photo shot into the light], threshold: 0.55}
    HDR: {prompts: [a tone-mapped HDR photo], threshold: 0.95}
    holography: {prompts: [a hologram], threshold: 0.98}
    long exposure: {prompts: [a long exposure photo with light trails, a long exposure photo of silky water], threshold: 0.7}
    macro: {prompts: [a macro photo, an extreme close-up of an insect, an extreme close-up of a flower],
      threshold: 0.55}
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
    a photo of a texture, a blurry photo, a dark photo taken indoors, a black image]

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
