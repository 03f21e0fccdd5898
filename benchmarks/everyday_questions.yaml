# 150 model-written and model-labelled questions, fixed before `ask` was tuned. `asking.py` halves them by a seed.
# Under each topic, a yes-or-no question has a finding that should make the answer "yes", and any other has null.
# `a|b` means that either topic answers it.

aesthetic:
  "Be honest, is this one a keeper?": good
  "Out of ten, what would you give it?":
  "is my picture ugly": low
  "Would this look nice hanging in my living room?": good
  "How does it rank for sheer looks?":
  "Do you reckon it's a boring shot?": low
quality:
  "Technically speaking, how does it hold up?":
  "Is the image quality decent?": high
  "what's the quality score":
  "Is this a low quality upload?": low
flaws:
  "What did I mess up here?":
  "Anything the matter with this pic?": flawed
  "List the technical problems.":
  "Is it free of defects?": sound
  "What are its weak points?":
  "whats wrong w/ this one":
  "Would a picky editor find fault with it?": flawed
why:
  "How come it scored so badly?":
  "Why didn't this one get a higher mark?":
  "What's dragging the rating down?":
  "Explain the score to me.":
  "Why does it look so amateurish?":
improve:
  "What should I do differently next time?":
  "Any tips for making it better?":
  "How do I rescue this shot?":
  "Give me some advice on this photo":
  "What would take it up a notch?":
  "Which edits would help most?":
sharpness:
  "Did I nail the focus?": sharp
  "It looks a bit fuzzy to me, is it?": soft
  "Were my hands shaking when I took it?": shaken
  "How crisp are the details?":
  "blurry?": soft
  "Is the dog tack sharp?": sharp
  "Has the autofocus missed?": soft
  "Why does it look so smeared?":
  "Is there motion blur in this?": shaken
noise:
  "Can you see any grain?": noisy
  "How bad is the sensor noise?":
  "Is it speckly in the shadows?": noisy
  "Is the noise level acceptable?": clean
  "Did the high ISO make it gritty?": noisy
exposure:
  "Did it come out too dark?": dark
  "Have I burnt out the highlights?": blown
  "Did I get the exposure right?": sound
  "Is it bright enough?": sound
  "How's the brightness looking?":
  "Looks washed out and overexposed, no?": blown
  "Under or over exposed?":
  "Are the blacks crushed?": dark
compression:
  "Are there blocky JPEG artifacts?": compressed
  "Has it been compressed to death?": compressed
enlargement:
  "Was this blown up from a smaller file?": upscaled
  "Has somebody upscaled it?": upscaled
composition:
  "Did I stick to the rule of thirds?": thirds
  "What's going on with the framing?":
  "Are the two halves symmetric?": symmetry
  "Describe how the shot is laid out.":
composition|position:
  "Is the main subject dead centre?": centred
position:
  "Which part grabs your attention first?":
  "Where will viewers' eyes land?":
  "Whereabouts in the frame is the bird?":
tone:
  "Is this a b&w picture?": monochrome
  "Do the colours lean warm or chilly?":
  "What sort of palette has it got?":
  "Does it have a cool, bluish look?": cold
light:
  "What's the lighting doing in this one?":
  "Was the sun behind them?": backlight
  "Would you call this low key?": low key
  "Talk to me about the light.":
object_light:
  "How's the light falling on the horse?":
  "Is the woman in shadow?": shadow
  "What kind of lighting is on the car?":
  "Is the kitten lit from the side?": side
object_colour:
  "What colour's that bus?":
  "Is the umbrella red?": red
  "Tell me the shade of the sofa.":
  "the bike, what color is it":
subject|objects:
  "So what's this actually a picture of?":
  "What's the main thing in the shot?":
subject|genre:
  "Is this a landscape?": landscape
  "Would this count as a portrait?": portrait
genre:
  "What category should I enter it under?":
  "Which style of photography would this be?":
technique:
  "Was this done with a long exposure?": long exposure
  "Is that a macro shot?": macro
  "Did they use some special technique?":
mood:
  "What kind of vibe do you get from it?":
  "Does it come across as sad?": sad
  "Is this a cheerful picture?": joyful
  "What emotions does it bring up?":
objects:
  "Which things can you spot?":
  "List everything you detect.":
presence:
  "Is anybody in the shot?": person
  "Do you see a puppy anywhere?": dog
  "Any cars?": car
  "Does the picture contain a bottle?": bottle
  "Are there animals in it?": cat
  "Have I caught a bird in this one?": bird
count:
  "How many folks are in the picture?":
  "Count the chairs for me.":
  "number of dogs?":
  "How many boats can you make out?":
  "What's the head count?":
text:
  "Has it got a watermark on it?": "true"
  "Any writing visible?": "true"
  "Is the picture free of text?": "false"
  "Did someone stamp their name across it?": "true"
  "Are there words anywhere in the image?": "true"
border:
  "Is there a frame around the edges?": "true"
medium:
  "Is this a real photo or a drawing?":
crop:
  "Where should I cut it for Instagram?":
  "Best way to make it square?":
  "I need a 16:9 version, what do I keep?":
  "Suggest a tighter crop.":
  "How would you trim this for a phone story?":
declined:
  "Is the horizon wonky?":
  "Does it need straightening?":
  "Are the buildings leaning?":
  "Is the depth of field shallow enough?":
  "Is the background nicely blurred?":
  "How much of the scene is in the plane of focus?":
  "Did I set the white balance properly?":
  "Do the skin tones look natural?":
  "Are the colours oversaturated?":
  "Is there purple fringing?":
  "Any dust spots on the sensor?":
  "What aperture was this shot at?":
  "Which lens did they use?":
  "Where in the world was this taken?":
  "Who's the guy on the left?":
  "Is everyone smiling?":
  "Did anyone blink?":
  "What breed is the dog?":
  "How old is the kid?":
  "What does the sign say?":
  "Has this been photoshopped?":
  "Is the background too cluttered?":
  "How many windows does the house have?":
  "Is there a rainbow?":
  "What colour is her dress?":
  "Could I get sued for posting it?":
  "What's a good recipe for lasagne?":
  "How do I sharpen a kitchen knife?":
  "Why is my neighbour so noisy?":
  "What crops grow well in clay soil?":
  "hey there":
  "Is the camera tilted to one side?":
  "Is there too much contrast?":
  "What's wrong with my car's engine?":
